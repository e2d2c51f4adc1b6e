"""`Run` under an answer starts the steps that the answer gave."""

from adapters.sandbox import APPROVER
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
