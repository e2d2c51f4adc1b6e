"""A skill that is too long for one field is edited a section at a time."""

from adapters.sandbox import APPROVER
from tests.support.review import form, opens, page, story, submit, token


def chapters(count):
    return "\n\n".join(f"## Part {n}\n\n" + f"Step {n} is to wait and look.\n" * 50 for n in range(1, count + 1))


async def test_two_sections_change_in_one_revision_and_no_other_byte(slack, bot):
    path = bot.put("long", chapters(4))
    before = path.read_text().replace("\n", "\r\n")
    path.write_bytes(before.encode())
    await bot.start({"model": None})

    view = await form(slack, "edit long")
    typed = {label: text.replace("\r\n", "\n") for label, text in view.values.items() if label.startswith("Section")}
    assert list(typed) == [f"Section {n}: Part {n}" for n in (1, 2, 3, 4)]
    second, fourth = "Section 2: Part 2", "Section 4: Part 4"
    await submit(bot, typed | {second: f"Use {token()}"})
    assert [block["label"]["text"] for block, _ in view.inputs if block["block_id"] in view.errors] == [second]
    await submit(
        bot, {second: typed[second].replace("Step 2", "Go", 1), fourth: typed[fourth].replace("Part 4", "End")}
    )

    assert bot.read("long") == before.replace("Step 2", "Go", 1).replace("Part 4", "End")
    assert len(story(bot, "long")) == 2


async def test_a_section_from_an_old_base_is_refused_and_stays_in_the_form(slack, bot):
    bot.put("long", chapters(4))
    await bot.start({"model": None})
    view = await form(slack, "edit long")
    newer = bot.put("long", "New start.\n\n" + chapters(4)).read_text()

    await submit(bot, {"Section 2: Part 2": "Mine."})

    assert "has changed since" in str(view.errors) and view.values["Section 2: Part 2"] == "Mine."
    assert bot.read("long") == newer


async def test_a_skill_that_is_too_long_for_one_form_is_opened_a_part_at_a_time(slack, bot):
    before = bot.put("long", chapters(60)).read_text()
    await bot.start({"model": None})
    await slack.slash("edit long", user=APPROVER)
    parts = await slack.wait_for(lambda: slack.ephemerals(APPROVER))

    view = await page(slack, parts[0], "Edit part 3", APPROVER)
    await submit(bot, {"Section 60: Part 60": view.values["Section 60: Part 60"].replace("Part 60", "The end")})

    assert bot.read("long") == before.replace("Part 60", "The end")


async def test_a_skill_with_a_credential_on_disk_is_not_shown(slack, bot):
    bot.put("long", f"{chapters(4)}\n\nUse {token()}")
    await bot.start({"model": None})

    view = await opens(slack, APPROVER, slack.slash("edit long", user=APPROVER))

    assert "Find" in view.values and token() not in repr(view.body)
