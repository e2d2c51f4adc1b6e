"""`Run` under an answer starts the steps that the answer gave."""

from adapters.sandbox import APPROVER, ONCALL
from tests.support.handbook import BROKER, filler
from tests.support.model import calls, says
from tests.support.runs import STEPS, press, run_cards
from tests.support.talk import ask, patches, reads

LONG = f"{BROKER}\n{filler('history', 200)}"
HEADED = f"## Rebuild\n\n### 1. Drain\n\nDrain it.\n\n### 2. Wipe\n\nWipe it.\n\n## History\n\n{filler('it', 220)}"
ALERTS = "\n\n".join(f"## {it}IsFull\n\n1. Run `trim {it}`.\n2. Run `df -h`." for it in ("Disk", "Queue", "Pool"))


async def run_from(bot, turn):
    await press(bot, turn.posts[-1], "Run")
    card = run_cards(bot.slack)[-1]
    assert card.thread == (turn.asked.thread or turn.asked.ts)
    return card.text


async def test_it_runs_what_the_model_read(bot):
    for name, text in {"disk-full": STEPS, "broker": LONG, "node": HEADED, "full": ALERTS}.items():
        bot.put(name, text)
    await bot.start()

    whole = await ask(bot, "the disk is full", reads("disk-full"))
    assert "Step 1 of 3" in await run_from(bot, whole)
    again = await ask(bot, "and then?", reads("disk-full"), thread=whole.asked)
    assert "Wrong" in again.buttons and "Run" not in again.buttons

    section = await ask(bot, "two leaders", calls("skill_read", name="broker", section="Split brain"))
    assert "Run of broker › Split brain" in await run_from(bot, section)
    step = await ask(bot, "wipe?", calls("skill_read", name="node", section="2. Wipe"))
    assert "Run of node › Rebuild" in await run_from(bot, step)
    one = await ask(bot, "queue?", reads("full"), says("Run `trim Queue`, then `df -h`."))
    assert "Run of full › QueueIsFull" in await run_from(bot, one)
    both = await ask(bot, "both?", reads("full") + reads("disk-full"))
    assert both.buttons[:2] == ["Run full", "Run disk-full"]


async def test_a_threads_first_message_is_not_offered_a_run_that_began_while_its_call_waited(slack, bot):
    bot.put("disk-full", STEPS)
    tool = {"description": "Free space.", "argv": ["echo", "freed"]}
    await bot.start({"tools": {"commands": {"free": tool}}, "channels": {ONCALL: {"tools": ["free"]}}})
    first = await ask(bot, "the disk is full", reads("disk-full"), calls("free"))
    steps = await ask(bot, "what are the steps?", reads("disk-full"), thread=first.asked)
    await press(bot, steps.posts[0], "Run")

    await press(bot, first.posts[-1], "Approve", user=APPROVER)
    await bot.idle()

    last = slack.answers(first.asked)[-1]
    assert "Wrong" in last.buttons and "Run" not in last.buttons


async def test_nor_is_one_that_mentions_the_bot_only_by_a_later_edit(slack, bot):
    bot.put("disk-full", STEPS)
    await bot.start({"model": None})
    root = await slack.say("the disk is full")
    await run_from(bot, await ask(bot, "$disk-full", thread=root))

    await slack.edit(root, f"<@{slack.bot}> $disk-full")
    await bot.idle()

    _, again = (each for each in slack.answers(root) if "Wrong" in each.buttons)
    assert "Run" not in again.buttons


async def test_an_answer_without_steps_has_none(bot):
    bot.put("disk-full", STEPS)
    bot.put("broker", LONG)
    await bot.start()

    for script in (
        [says("Hello.")],
        [reads("broker")],
        [calls("skill_read", name="broker", section="Fix")],
        [reads("disk-full"), says("That does not cover it.\nNO_SKILL")],
        [reads("disk-full"), patches("disk-full", "no such text", "x")],
        [reads("disk-full"), patches("disk-full", "Rotate", "Trim")],
    ):
        turn = await ask(bot, "please", *script, user=APPROVER)
        assert turn.posts and "Run" not in turn.buttons, turn.text


async def test_lookup_mode_runs_what_it_showed(bot):
    bot.put("disk-full", STEPS)
    bot.put("broker", BROKER)
    await bot.start({"model": None})

    assert "Step 1 of 3" in await run_from(bot, await ask(bot, "$disk-full"))
    problem = await ask(bot, "$broker E_PREFETCH_STALLED")
    step = await ask(bot, "what is step 2?", thread=problem.asked)
    assert "Run of broker › Slow consumer" in await run_from(bot, problem)
    assert "Run of broker › Fix" in (text := await run_from(bot, step)) and "brokerctl prefetch" in text
    assert "Run" not in (await ask(bot, "how do I bake sourdough bread?")).buttons
