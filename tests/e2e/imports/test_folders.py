"""A skill's other files and its links, from an import to the model, to Slack and to a laptop."""

import asyncio
import os

import pytest

from adapters.sandbox import APPROVER, MEMBER
from tests.support.bot import SCOPE, skill_text
from tests.support.laptop import Laptop, files_in
from tests.support.model import calls
from tests.support.review import ask, command, page, patch, press

LOADED = ("CLAUDE.md", "agents/openai.yaml", "hooks/hooks.json", "settings.json", "ref/AGENTS.md")


@pytest.fixture
async def tree(bot, tmp_path):
    files = {
        "drain/SKILL.md": skill_text("drain", "Vacuum it. Then [restart](../web/Restart.md#steps), and [[Gone]]."),
        "drain/ref/more.md": "More words.",
        "drain/ref/long.txt": "A line.\n" * 20_000,
        "drain/logo.png": "\0PNG",
        "drain/scripts/run.sh": "#!/bin/sh\n",
        "drain/.claude-plugin/plugin.json": "{}",
        "db/Restart.md": "Restart the database.",
        "web/Restart.md": "Restart the site.",
    } | {f"drain/{path}": "Loaded." for path in LOADED}
    for path, text in files.items():
        (tmp_path / "tree" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tree" / path).write_text(text)
    (tmp_path / "tree/drain/scripts/run.sh").chmod(0o755)
    await bot.cli("skills", "import", tmp_path / "tree", "--scope", SCOPE)
    (bot.path("drain").parent / "private.md").write_text("Never shared.")
    return tmp_path / "tree"


async def test_the_model_reads_the_files_that_were_brought_and_follows_links(bot, model, tree):
    await bot.start()
    wanted = (None, "./ref/more.md", "ref/long.txt", "logo.png", "private.md", "../web-restart/SKILL.md")
    await ask(bot, *(calls("skill_read", name="drain", file=file) for file in wanted))
    whole, more, long, binary, private, outside = model.requests[-1].tool_results
    assert "ref/more.md, scripts/run.sh" in whole and "- ../web/Restart.md#steps: web-restart" in whole
    assert "[restart](../web/Restart.md#steps)" in whole and "private.md" not in whole and "plugin" not in whole
    assert more.endswith("More words.") and "Cut here" in long and len(long) < 101_000 and "not text" in binary
    assert "no such file" in private and "no such file" in outside


async def test_in_slack_a_link_names_its_skill_and_a_button_opens_it(bot, slack, tree):
    await bot.start({"model": None})
    answer = await slack.answer(await slack.mention("$drain", user=MEMBER))
    assert "restart (web-restart), and [[Gone]]" in answer.text
    assert "Restart the site." in (await page(slack, answer, "Open web-restart")).text
    await command(bot, "rename web-restart site", user=APPROVER)
    shown = (await command(bot, "show drain")).text
    assert "restart (site)" in shown and "ref/more.md" in shown and "private.md" not in shown
    assert "(../web/Restart.md#steps)" in bot.read("drain")


async def test_the_files_follow_an_edit_a_rename_and_a_deletion_with_its_undo(bot, slack, tree):
    await bot.start()
    await ask(bot, patch(name="drain"), user=APPROVER)
    await command(bot, "rename drain cordon", user=APPROVER)
    old, new = bot.path("drain").parent, bot.path("cordon").parent
    assert (os.listdir(old), (new / "ref/more.md").read_text()) == (["private.md"], "More words.")
    await command(bot, "delete cordon", user=APPROVER)
    assert not new.exists()
    await press(bot, slack.posts[-1], "Undo")
    assert os.access(new / "scripts/run.sh", os.X_OK) and "ref/more.md" in (await command(bot, "show cordon")).text


async def test_a_laptop_gets_documents_and_scripts_only_by_choice(bot, tree, tmp_path):
    await bot.start({"http": {"public_url": bot.url}})
    laptop = Laptop(tmp_path / "home")
    [secret] = [word.strip("`") for word in (await command(bot, "connect")).text.split() if "skb_" in word][:1]
    laptop.env |= {"SKILLBOOK_URL": bot.url, "SKILLBOOK_TOKEN": secret}

    async def pull(*options):
        done = await asyncio.to_thread(laptop.run, "pull", "skills", *options)
        assert done.returncode == 0, done.stderr
        return sorted(files_in(laptop.home / "skills/drain"))

    documents = ["SKILL.md", "logo.png", "ref/long.txt", "ref/more.md"]
    assert await pull() == documents
    assert await pull("--scripts") == await pull() == [*documents, "scripts/run.sh"]
    assert os.access(laptop.home / "skills/drain/scripts/run.sh", os.X_OK)

    async with laptop.mcp_client() as mcp:
        reads = [
            await mcp.call_tool("skill_read", {"name": "drain", "file": it})
            for it in (None, "ref/more.md", "scripts/run.sh", "CLAUDE.md")
        ]
    whole, more = (each.content[0].text for each in reads[:2])
    assert "ref/more.md" in whole and "web-restart" in whole and more == "More words."
    assert [each.is_error for each in reads] == [False, False, True, True]

    (tree / "drain/ref/long.txt").unlink()
    (tree / "drain/ref/more.md").write_text("Newer.")
    (tree / "drain/scripts/run.sh").write_text("#!/bin/sh\nnewer\n")
    await bot.cli("skills", "import", tree, "--scope", SCOPE, "--replace")
    assert await pull() == ["SKILL.md", "logo.png", "ref/more.md"]
    assert (laptop.home / "skills/drain/ref/more.md").read_text() == "Newer."
