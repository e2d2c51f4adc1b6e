"""Show gives a skill as one reads it, from the section that was asked for."""

import json
import re

import pytest

from tests.support.bot import SCOPE
from tests.support.git import Repository
from tests.support.review import command, page, token

PAGE = f"""# Queues

> Never purge a queue.

**Contents**

- [Mail](#mail)
- [Print](#print)

<!-- a note to editors -->

## Mail

1. Count them:

```sh
mailq
```

1. Flush them, and see [the disk](disk.md#inodes).

## Print on `<host>`

Cancel the jammed toner job with {token()}

## Сбой диска

Замените диск.
"""


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


@pytest.fixture
async def queues(bot):
    bot.put("queues", PAGE)
    bot.put("disk", "## Space\n\nVacuum.\n\n## Inodes\n\nDelete small files.")
    await bot.start({"model": None})


async def test_a_page_is_shown_without_its_source(bot, queues):
    shown = await command(bot, "show queues")

    assert all(each in shown.text for each in ("Queues", "Never purge", "Print on <host>", "Замените"))
    assert not any(each in shown.text for each in ("name:", "Contents", "editors", "#", "```", token()))
    lists = [it for block in shown.blocks for it in block.get("elements", ()) if it["type"] == "rich_text_list"]
    assert [each["offset"] for each in lists] == [0, 1]


async def test_it_opens_at_a_section_under_the_warning_and_leads_to_the_rest(slack, bot, queues):
    for words in ("queues#сбой-диска", "queues Сбой диска"):
        shown = await command(bot, f"show {words}")
        assert "Never purge a queue.\nСбой диска\nЗамените" in shown.text and "mailq" not in shown.text

    earlier = await page(slack, shown, "Previous")
    assert "mailq" in earlier.text and "Замените" not in earlier.text
    assert "Замените" in (await page(slack, earlier, "Next")).text
    linked = await page(slack, await page(slack, shown, "Mail"), "Open disk")
    assert "Delete small files." in linked.text and "Vacuum" not in linked.text


async def test_a_section_that_is_gone_opens_the_top_and_says_so(bot, queues):
    shown = (await command(bot, "show queues#fax")).text

    assert "queues has no section “fax”. This is its top." in shown and "mailq" in shown


async def test_next_leads_through_all_of_a_long_page_and_the_menu_to_any_section(slack, bot):
    code = "".join(f"echo mark{n}\n" for n in range(1500))
    bot.put(
        "long", f"## Script\n\n```\n{code}```\n\n" + "".join(f"## Part {n}\n\nmark{n}\n\n" for n in range(1500, 1700))
    )
    await bot.start({"model": None})

    shown = top = await command(bot, "show long")
    texts = [shown.text]
    while "Next" in shown.buttons:
        shown = await page(slack, shown, "Next")
        texts.append(shown.text)

    assert re.findall(r"mark(\d+)", "\n".join(texts)) == [str(n) for n in range(1700)]
    assert "```" not in texts[1] and "echo mark1\necho mark2\n" in texts[0]
    assert "Page 2 of" in (await command(bot, "show long 2")).text
    later = await page(slack, await page(slack, top, "Later sections…"), "Part 1650")
    assert re.findall(r"mark\d+", later.text)[0] == "mark1650"


async def test_search_names_the_section_and_show_opens_there(slack, bot, queues):
    found = await command(bot, "search cancel the jammed toner job")

    assert "Section: Print on <host>" in found.text
    shown = (await page(slack, found, "Show")).text
    assert "jammed toner" in shown and "mailq" not in shown


async def test_a_link_to_another_part_of_a_long_page_has_a_button(slack, bot):
    bot.put("long", f"## Start\n\nSee [below](#the-end).\n\n## Middle\n\n{'Words. ' * 2000}\n\n## The end\n\nDone.")
    await bot.start({"model": None})

    assert "Done." in (await page(slack, await command(bot, "show long"), "Go to The end")).text


async def test_the_source_link_leads_to_the_section_and_holds_no_credential(tmp_path, bot):
    git = Repository(tmp_path / "team")
    git.commit({"mail & print.md": "# Queues\n\nThey hold jobs.\n\n## Mail\n\nFlush.\n\n## Größe\n\nCount.\n"})
    table = {"url": str(git.bare), "scope": SCOPE, "every_s": 0, "web_url": "https://git.example.com/a/blob/main"}
    await bot.start({"model": None, "git": {"team": table}})
    await bot.cli("sync")
    file = "https://git.example.com/a/blob/main/mail%20%26%20print.md"

    top = await command(bot, "show mail-print")
    assert f"<{file}|Source>" in json.dumps(top.blocks)
    assert top.text.count("They hold jobs.") == 1  # its made-up description would repeat it
    assert f"<{file}#gr%C3%B6%C3%9Fe|Source>" in json.dumps((await command(bot, "show mail-print Größe")).blocks)

    bot.path("mail-print").write_text(f"{bot.read('mail-print')}\n## Key {token()}\n\nUse it.\n\n## Last\n\nGo.")
    for words in ("~3", "Last"):
        shown = await command(bot, f"show mail-print {words}")
        assert "Go." in shown.text and token()[-20:].lower() not in json.dumps(shown.blocks).lower()
