"""The model reads a long skill by its sections."""

from adapters.sandbox import APPROVER, MEMBER
from tests.support.laptop import Laptop, token_for
from tests.support.model import calls
from tests.support.review import page, token
from tests.support.talk import ask, deletes, patches, reads, writes

PASSWORD = "-".join(["Zx81qW7e", "R2tY9uI4"])
LONG = "# Broker\n\n> Never restart two at once.\n\n" + "".join(
    f"## {problem}\n\n1. Look at the {problem.lower()}.\n1. Mend the {problem.lower()}.\n\n{'Then wait. ' * 400}\n\n"
    for problem in ("Split brain", "Slow consumer", "Lost quorum")
)


def part(section):
    return calls("skill_read", name="broker", section=section)


async def test_an_outline_leads_to_a_section_and_the_answer_offers_the_whole(bot, slack):
    bot.put("broker", LONG)
    await bot.start()

    turn = await ask(
        bot, "help with $broker", calls("skill_list", query="slow consumer"), part("slow-consumer"), part("x")
    )
    named, (listed, section, unknown) = turn.requests[0].last_user, turn.results
    assert "(#lost-quorum)" in named and "(#lost-quorum)" in unknown and "Look at" not in named + unknown
    assert "\n  Section: Slow consumer (#slow-consumer)" in listed
    assert "Never restart" in section and "Mend the slow" in section and "quorum" not in section
    assert "Read: broker › Slow consumer (revision 1," in turn.text
    shown = (await page(slack, turn.posts[-1], "Show", MEMBER)).text
    assert "Mend the slow consumer" in shown and "Mend the split brain" not in shown

    whole = await ask(bot, "all of it", part("Slow consumer"), part("*"))
    assert "Read: broker (revision 1," in whole.text and "Show" not in whole.buttons


async def test_among_few_skills_a_long_pages_section_is_named_so_that_no_outline_is_read(bot):
    bot.put("broker", LONG)
    bot.put("quorum-facts", "## Lost quorum\n\nIt takes three.", "What a lost quorum is.")
    await bot.start()

    turn = await ask(bot, "we have lost quorum")
    assert turn.catalog == ["broker", "quorum-facts"]
    assert "<skill_matches>\n- broker\n  Sections: Lost quorum\n</skill_matches>" in turn.requests[0].last_user

    other = await ask(bot, "where is lunch?")
    assert "<skill_matches>" not in other.requests[0].last_user


async def test_a_skill_that_was_read_in_part_can_be_patched_but_not_replaced(bot):
    bot.put("broker", LONG)
    await bot.start()
    steps = "1. Look at the lost quorum.\n1. Mend the lost quorum."

    script = (reads("broker"), writes("broker"), part("Lost quorum"), patches("broker", steps, "Vote."))
    turn = await ask(bot, "change it", *script, writes("broker"), user=APPROVER)
    assert steps in turn.results[2] and "Not changed: broker. Only a part" in turn.text
    assert all("skill_patch" in each and "set to *" in each for each in turn.results[1::3])
    assert LONG.replace(steps, "Vote.").strip() in bot.read("broker")

    script = (part("Split brain"), writes("broker", LONG), part("*"), part("Lost quorum"), writes("broker", LONG))
    assert "Updated" in (await ask(bot, "put it back", *script, user=APPROVER)).text
    await ask(bot, "start afresh", reads("broker"), deletes("broker"), writes("broker", "Anew."), user=APPROVER)
    assert "Anew." in bot.read("broker")


async def test_a_held_change_is_read_by_section_too_and_masked(bot):
    bot.put("broker", f"{LONG}## Login\n\npassword: {PASSWORD}  # pragma: allowlist secret\n")
    await bot.start()

    change = patches("broker", "Mend the split brain.", "Pick a side.")
    turn = await ask(bot, "change it", part("*"), change, part("Split brain"), part("Login"))
    assert "as your proposal would leave it" in turn.results[2] and "Pick a side." in turn.results[2]
    assert "quorum" not in turn.results[2] and "pragma" in turn.results[3] and PASSWORD not in turn.results[3]

    turn = await ask(bot, "change it", change, reads("broker"), writes("broker"))
    assert turn.results[2].startswith("Refused")


async def test_a_credential_in_a_heading_reaches_neither_the_model_nor_the_footer(bot):
    bot.put("broker", f"{LONG}## Rotate {token()}\n\nAsk the zookeeper.\n")
    await bot.start()

    turn = await ask(bot, "how?", calls("skill_list", query="zookeeper"), reads("broker"), part("rotate-redacted"))
    assert "Read: broker › Rotate" in turn.text
    assert token()[-10:].lower() not in "".join([*turn.results, turn.text]).lower()


async def test_a_coding_agent_gets_the_whole_unless_it_names_a_section(bot, slack, tmp_path):
    bot.put("broker", LONG)
    await bot.start()
    laptop = Laptop(tmp_path / "laptop")
    await laptop.skillbook("connect", bot.url, stdin=await token_for(slack))

    async with laptop.mcp() as call:
        assert "\n  Section: Lost quorum (#lost-quorum)" in await call("skill_list", query="quorum")
        assert LONG.strip() in await call("skill_read", name="broker")
        section = await call("skill_read", name="broker", section="#lost-quorum")
        assert "Never restart" in section and "Mend the lost" in section and "consumer" not in section
        assert "(#split-brain)" in await call("skill_read", name="broker", section="Rollback")
