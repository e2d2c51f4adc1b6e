"""A skill that is too long for one field is edited a section at a time."""

import pytest

from adapters.sandbox import APPROVER
from tests.support.review import command, form, opens, page, story, submit, token


def chapters(count):
    return "\n\n".join(f"## Part {n}\n\n" + f"Step {n} is to wait and look.\n" * 50 for n in range(1, count + 1))


TWINS = (
    "# Queues\n\nMind the gap.\n\n## Mail\n\n### Fix\n\nFlush it. <!-- for now -->\n\n"
    "## Print\n\n### Fix\n\nKick it.\n\n" + chapters(3)
)


def boxes(view):
    return {block["label"]["text"]: view.value(block, it) for block, it in view.inputs if "text:" in block["block_id"]}


async def section(slack, label, name="long"):
    return await page(slack, await form(slack, f"edit {name}"), label, APPROVER)


async def test_the_section_is_chosen_first_and_no_other_byte_changes(slack, bot):
    path = bot.put("long", TWINS)
    before = path.read_text().replace("\n", "\r\n")
    path.write_bytes(before.encode())
    await bot.start({"model": None})

    choice = await form(slack, "edit long")
    assert not choice.inputs
    view = await page(slack, choice, "Mail › Fix", APPROVER)
    assert boxes(view) == {"Mail › Fix": "### Fix\r\n\r\nFlush it. <!-- for now -->"}
    await submit(bot, {"Mail › Fix": f"Use {token()}"})
    assert [block["label"]["text"] for block, _ in view.inputs if block["block_id"] in view.errors] == ["Mail › Fix"]
    await submit(bot, {"Mail › Fix": "### Fix\n\nDrain it. <!-- for now -->"})

    assert bot.read("long") == before.replace("Flush", "Drain")
    assert len(story(bot, "long")) == 2


async def test_the_description_and_the_opening_are_changed_together(slack, bot):
    before = bot.put("long", TWINS).read_text()
    await bot.start({"model": None})

    assert boxes(await section(slack, "Description, owner and opening")) == {"Opening": "# Queues\n\nMind the gap."}
    await submit(bot, {"Description": "Stuck queues.", "Opening": "# Queues\n\nMind the step."})

    assert bot.read("long") == before.replace("How to long.", "Stuck queues.").replace("gap", "step")


async def test_show_and_the_command_lead_straight_to_a_section(slack, bot):
    bot.put("long", TWINS)
    await bot.start({"model": None})
    wanted = {"Print › Fix": "### Fix\n\nKick it."}

    assert boxes(await page(slack, await command(bot, "show long#fix-1", APPROVER), "Edit", APPROVER)) == wanted
    assert boxes(await form(slack, "edit long print fix")) == wanted
    assert "Edited on their own: Fix" in (await form(slack, "edit long#print")).text
    gone = await form(slack, "edit long#fax")
    assert "no section “fax”" in gone.text and not gone.inputs


async def test_a_section_from_an_old_base_is_refused_and_stays_in_the_form(slack, bot):
    bot.put("long", chapters(4))
    await bot.start({"model": None})
    view = await section(slack, "Part 2")
    newer = bot.put("long", "New start.\n\n" + chapters(4)).read_text()

    await submit(bot, {"Part 2": "Mine."})

    assert "has changed since" in str(view.errors) and view.values["Part 2"] == "Mine."
    assert bot.read("long") == newer


async def test_any_of_very_many_sections_is_chosen_whatever_its_heading(slack, bot):
    headings = [f"Part {n}" for n in range(120)] + ["🔥", "🔥", "Сбой диска", "Long " * 60]
    before = bot.put("long", "\n\n".join(f"## {it}\n\nWait for step {n}." for n, it in enumerate(headings))).read_text()
    await bot.start({"model": None})

    for label, number in (("Сбой диска", 122), (("Long " * 60)[:67] + "…", 123), ("🔥 (2)", 121)):
        view = await page(slack, await section(slack, "Next"), label, APPROVER)
        [(box, text)] = boxes(view).items()
        assert text.endswith(f"step {number}.")
    await submit(bot, {box: text.replace("121", "one")})

    assert bot.read("long") == before.replace("step 121", "step one")


@pytest.mark.parametrize("heading", ["", "Intro.\n\n## Huge\n\n"])
async def test_a_text_that_is_too_long_for_one_form_is_opened_a_part_at_a_time(slack, bot, heading):
    before = bot.put("long", heading + "".join(f"Step {n} is to wait.\n" for n in range(4000))).read_text()
    await bot.start({"model": None})

    parts = await section(slack, "Huge") if heading else await form(slack, "edit long")
    *_, (label, text) = boxes(await page(slack, parts, "Edit part 2", APPROVER)).items()
    await submit(bot, {label: text.replace("3999", "last")})

    assert bot.read("long") == before.replace("3999", "last")


async def test_an_allowlisted_value_in_a_heading_is_neither_shown_nor_lost(slack, bot):
    heading = "## Log in with password=Tr0ub4dor3xQ9z <!-- pragma: allowlist secret -->"
    before = bot.put("long", f"{chapters(3)}\n\n{heading}\n\nThen wait.").read_text()
    await bot.start({"model": None})

    assert "tr0ub4dor" not in repr((await form(slack, "edit long")).body).lower()
    view = await form(slack, "edit long ~4")
    assert "tr0ub4dor" not in repr(view.body).lower()
    await submit(bot, {label: text.replace("wait", "go") for label, text in boxes(view).items()})

    assert bot.read("long") == before.replace("Then wait", "Then go")


async def test_a_skill_with_a_credential_on_disk_is_not_shown(slack, bot):
    bot.put("long", f"{chapters(4)}\n\nUse {token()}")
    await bot.start({"model": None})

    view = await opens(slack, APPROVER, slack.slash("edit long", user=APPROVER))

    assert "Find" in view.values and token() not in repr(view.body)
