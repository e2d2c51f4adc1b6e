"""An alert keeps its runbook, inherited or not, unless a change says that it takes it."""

import pytest

from adapters.sandbox import APPROVER, MEMBER, ONCALL, SUPPORT, TEAM
from adapters.slack.manifest import SAVE_THREAD
from tests.e2e.alerts.conftest import STEPS, fire, settings
from tests.support.alerts import BOT, alertmanager, grafana
from tests.support.model import says
from tests.support.review import ask, command, form, opens, page, patch, press, said, submit, write

THEIRS = f"channel/{TEAM}/{SUPPORT}"
ALERT = "KubePodCrashLooping"
LOOKUP = {"model": None}
ROOM = "C0ROOM"


@pytest.fixture
def inherited(slack, bot):
    """A private channel with no skills of its own, which reads those of #support."""
    slack.add_channel(ROOM, "war-room", private=True, members=[APPROVER, MEMBER])
    bot.put("pods", f"For {ALERT}.\n\n{STEPS}", "Mend a pod.", THEIRS)
    return {"channels": {ROOM: {"alerts": {"bots": [BOT], "quiet_s": 0}, "also_read": [THEIRS]}}}


async def drafted(bot):
    alert = await fire(bot, alertmanager(ALERT), channel=ROOM)
    await bot.slack.say("It was the sidecar", channel=ROOM, thread=alert)
    await bot.idle()
    return alert, await opens(bot.slack, APPROVER, bot.slack.shortcut(alert, SAVE_THREAD, user=APPROVER))


def everything_in(slack, channel):
    return "\n".join(each.text for first in slack.messages(channel) for each in slack.thread(first))


@pytest.mark.parametrize(
    "reply", [None, write("sidecar"), patch("Vacuum", "Rotate", "pods")], ids=["own", "new", "patch"]
)
async def test_an_alerts_thread_is_offered_to_its_inherited_runbook_as_a_proposal(slack, model, bot, inherited, reply):
    model.answer_with(
        lambda request: reply if "Save what" in request.last_user and not request.tool_results else says("OK")
    )
    await bot.start(inherited | ({} if reply else LOOKUP))

    _, view = await drafted(bot)
    assert view.values["Save to"] == "pods" and f"goes to #{SUPPORT}" in view.text and not slack.messages(SUPPORT)
    await submit(bot, {})
    assert "Source: " not in bot.read("pods", THEIRS)
    await press(bot, slack.messages(SUPPORT)[-1], "Approve")

    assert "Source: " in bot.read("pods", THEIRS) and len(list(bot.data.rglob("SKILL.md"))) == 1
    assert "war-room" not in everything_in(slack, SUPPORT)


async def test_a_note_that_takes_the_alert_from_an_inherited_runbook_says_so(slack, bot, inherited):
    await bot.start(inherited | LOOKUP)
    alert, _ = await drafted(bot)

    await submit(bot, {"Save to": "A new skill"})

    assert f"takes the alert {ALERT} from pods" in said(slack, alert) and not slack.messages(SUPPORT)


async def test_a_runbook_whose_channel_takes_no_changes_is_not_offered(slack, bot, inherited):
    inherited["channels"][SUPPORT] = {"write_policy": "off"}
    await bot.start(inherited | LOOKUP)

    assert (await drafted(bot))[1].values["Save to"] == "new:"


async def test_a_gap_is_tied_to_an_inherited_skill_by_a_proposal_that_names_nothing_private(slack, bot, inherited):
    await bot.start(inherited | LOOKUP)
    await fire(bot, alertmanager("NodeGone"), channel=ROOM)
    await fire(bot, alertmanager("MergerLeaked"), channel=ROOM)
    await fire(bot, alertmanager("NodeGone"), channel=ROOM)

    view = await page(slack, await command(bot, "health", APPROVER, ROOM), "Tie to a skill", APPROVER)
    assert f"goes to #{SUPPORT}" in view.text
    await submit(bot, {"Skill": "pods (posted in its channel)"})
    assert "NodeGone" not in bot.read("pods", THEIRS)
    await press(bot, slack.messages(SUPPORT)[-1], "Approve")

    assert "Read: pods" in said(slack, await fire(bot, alertmanager("NodeGone"), channel=ROOM))
    assert not any(word in everything_in(slack, SUPPORT) for word in ("Merger", "war-room", ROOM))


async def test_a_tie_that_goes_elsewhere_names_none_of_this_channels_skills(slack, bot, inherited):
    bot.put("merger-leaked", STEPS, scope=f"channel/{TEAM}/{ROOM}")
    await bot.start(inherited | LOOKUP)
    await fire(bot, alertmanager("MergerLeaked"), channel=ROOM)
    await fire(bot, alertmanager("NodeGone"), channel=ROOM)

    await page(slack, await command(bot, "health", APPROVER, ROOM), "Tie to a skill", APPROVER)
    await submit(bot, {"Skill": "pods (posted in its channel)", "Found by": "*"})

    assert "finds" in everything_in(slack, SUPPORT) and "merger" not in everything_in(slack, SUPPORT).lower()


async def test_a_proposal_that_takes_an_alert_says_so_on_its_card_and_its_receipt(slack, stocked):
    stocked.put("notes", "Some notes.")
    await stocked.start()

    asked = await ask(stocked, patch("notes.\n---", "notes.\nmetadata:\n  finds: DiskFull\n---", "notes"))
    card = await slack.answer(asked, "takes the alert DiskFull from disk-full", button="Approve")
    await press(stocked, card, "Approve")

    assert "takes the alert DiskFull from disk-full" in (await slack.answer(asked, button="Undo")).text


async def test_a_finds_line_that_beats_an_alerts_link_says_so(slack, stocked):
    await stocked.start(LOOKUP | settings())
    alert = await fire(stocked, grafana("VolumeFilling", link="https://wiki.example.com/runbooks/disk-full"))
    assert "Read: disk-full" in said(slack, alert)

    await form(slack, "edit queue-stuck")
    await submit(stocked, {"Found by": "Volume*"})

    assert "takes the alert VolumeFilling from disk-full" in slack.messages(ONCALL)[-1].text


async def test_a_rename_that_takes_an_alert_says_so(slack, bot):
    bot.put("pods", f"For {ALERT}.")
    bot.put("notes", "Some notes.")
    await bot.start(LOOKUP)

    await command(bot, "rename notes kube-pod-crash-looping", APPROVER)

    assert "takes the alert kube-pod-crash-looping from pods" in slack.messages(ONCALL)[-1].text


async def test_a_move_that_takes_an_alert_says_so_only_where_the_skill_arrives(slack, bot, inherited):
    bot.put("kube-pod-crash-looping", "Some notes.")
    await bot.start(inherited | LOOKUP)

    await command(bot, f"move kube-pod-crash-looping <#{ROOM}>", APPROVER)

    assert "from pods" in slack.messages(ROOM)[-1].text
    assert "Moved" in everything_in(slack, ONCALL) and "pods" not in everything_in(slack, ONCALL)


async def test_no_rename_or_move_hides_an_inherited_skill_under_its_name(slack, bot, inherited):
    bot.put("pods", "Some notes.")
    bot.put("notes", "Some notes.", scope=f"channel/{TEAM}/{ROOM}")
    await bot.start(inherited | LOOKUP)

    assert "pods is inherited" in (await command(bot, f"move pods <#{ROOM}>", APPROVER)).text
    assert "pods is inherited" in (await command(bot, "rename notes pods", APPROVER, ROOM)).text


async def test_nor_does_the_undo_of_a_move(slack, bot, inherited):
    bot.put("nodes", "Some notes.", scope=f"channel/{TEAM}/{ROOM}")
    await bot.start(inherited | LOOKUP)
    await command(bot, f"move nodes <#{ONCALL}>", APPROVER, ROOM)
    await form(slack, "new nodes", channel=SUPPORT)
    await submit(bot, {"Description": "Mend a node.", "Steps": STEPS})

    assert "nodes is inherited" in await press(bot, slack.messages(ONCALL)[-1], "Undo")


async def test_a_receipt_names_the_runbook_that_had_the_alert_when_the_proposal_was_approved(slack, bot):
    bot.put("notes", "Some notes.")
    await bot.start()
    asked = await ask(bot, patch("notes.\n---", f"notes.\nmetadata:\n  finds: {ALERT}\n---", "notes"))
    await form(slack, "new pods")
    await submit(bot, {"Description": "Mend a pod.", "Steps": f"For {ALERT}."})

    await press(bot, await slack.answer(asked, button="Approve"), "Approve")

    assert f"takes the alert {ALERT} from pods" in (await slack.answer(asked, button="Undo")).text


async def test_a_gap_cannot_be_tied_to_skills_that_are_read_only_and_says_so(slack, bot, inherited):
    inherited["channels"][SUPPORT] = {"write_policy": "off"}
    await bot.start(inherited | LOOKUP)
    for _ in range(2):
        await fire(bot, alertmanager("NodeGone"), channel=ROOM)

    view = await page(slack, await command(bot, "health", APPROVER, ROOM), "Tie to a skill", APPROVER)

    assert "read-only" in view.text
