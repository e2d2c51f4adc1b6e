"""How a run starts, and what its card makes of long runbooks and of placeholders."""

import pytest

from adapters.sandbox import GUEST, MEMBER, MEMBER2, ONCALL
from tests.e2e.alerts.conftest import fire, settings
from tests.support.alerts import alertmanager
from tests.support.runs import STEPS, fill_in, open_window, press, run_cards, start_run

PAGE = "## Disk full\n\n1. Vacuum.\n2. Prune.\n\n## Inodes\n\n1. Count the files.\n2. Delete the small ones."


async def test_run_on_an_alerts_card_starts_one_run_however_many_press_it(bot, slack):
    bot.put("disk-full", STEPS)
    await bot.start(settings())
    alert = await fire(bot, alertmanager("DiskFull"))
    [runbook] = slack.answers(alert)

    for user in (MEMBER, MEMBER, MEMBER2):
        await slack.click(runbook, "Run", user=user)
    await bot.idle()

    [card] = run_cards(slack)
    assert card.thread == alert.ts
    assert f"Owner: @{MEMBER}" in card.text
    assert "running already" in slack.ephemerals(MEMBER2)[0].text
    assert not slack.ephemerals(MEMBER)

    await fill_in(bot, card, "Finish")
    await press(bot, runbook, "Run")
    assert len(run_cards(slack)) == 2


@pytest.mark.parametrize("words", ["disk-full inodes", "disk-full#inodes", "$disk-full Inodes"])
async def test_a_heading_runs_only_its_section(bot, words):
    bot.put("disk-full", PAGE)
    await bot.start({"model": None})

    card = await start_run(bot, words)

    assert "Run of disk-full › Inodes" in card.text
    assert "Step 1 of 2" in card.text
    assert "Vacuum" not in card.text


async def test_a_page_of_several_alerts_warns_that_its_steps_are_not_one_procedure(bot):
    bot.put("disks", PAGE.replace("Disk full", "NodeDiskFull").replace("Inodes", "NodeInodesLow"))
    await bot.start({"model": None})

    assert "may be for different problems" in (await start_run(bot, "disks")).text
    assert "may be for different problems" not in (await start_run(bot, "disks NodeDiskFull")).text


@pytest.mark.parametrize(
    ("words", "user", "why"),
    [
        ("run disk-ful", MEMBER, "disk-full"),
        ("run disk-full swap", MEMBER, "has no section “swap”"),
        ("run huge", MEMBER, "A run can have 500 steps"),
        ("run disk-full", GUEST, "Guests are not allowed"),
        ("run", MEMBER, "/skillbook run NAME"),
    ],
)
async def test_what_cannot_run_is_refused_with_its_cause(bot, slack, words, user, why):
    bot.put("disk-full", PAGE)
    bot.put("huge", "1. Again.\n" * 501)
    slack.invite(ONCALL, GUEST)
    await bot.start({"model": None})

    await slack.slash(words, user=user)
    await bot.idle()

    assert why in slack.ephemerals(user)[-1].text
    assert not run_cards(slack)


async def test_200_long_steps_and_many_notes_stay_one_message(bot, slack, monkeypatch):
    monkeypatch.setattr("app.runs.redraw.BURST", 100)
    bot.put("long", "\n".join(f"{n}. Check thing {n} {'🔥 and more ' * 20}end{n}." for n in range(1, 201)))
    await bot.start({"model": None})
    card = await start_run(bot, "long")

    for _ in range(12):
        await fill_in(bot, card, "Note", {"Note": "🔥" * 1400, "To-do": ["yes"]})
        await fill_in(bot, card, "Failed", {"Why": "&" * 3000})

    assert [each for each in slack.messages() if each.user == slack.bot] == [card]
    assert "earlier steps" in card.text
    assert "end13." in card.text
    assert "Page 1 of" in (await open_window(bot, card, "All steps")).text


async def test_a_step_that_no_message_can_hold_is_cut_visibly_and_opens_whole(bot):
    bot.put("long", "\n\n".join(f"Paragraph {n} says {'much ' * 60}." for n in range(100)))
    await bot.start({"model": None})
    card = await start_run(bot, "long")
    assert "Paragraph 99" not in card.text

    view = await open_window(bot, card, "Read it all")
    while "Next" in view.buttons:
        view = await open_window(bot, view, "Next")

    assert "Paragraph 99" in view.text


async def test_a_value_is_asked_for_once_and_a_secret_never(bot, slack):
    bot.put("pods", "1. `kubectl -n $NAMESPACE get pods --token $TOKEN`\n2. `kubectl -n $NAMESPACE logs <pod>`")
    await bot.start({"model": None})
    card = await start_run(bot, "pods")
    assert "$NAMESPACE needs a value" in card.text

    form = await fill_in(bot, card, "Fill in", {"$NAMESPACE": " shop ", "<pod>": "web-1"})
    assert "TOKEN" not in form.text
    assert "kubectl -n shop get pods --token $TOKEN" in card.text
    await press(bot, card, "Done")

    assert "kubectl -n shop logs web-1" in card.text
    assert f"<pod> is from @{MEMBER}" in card.text
    assert "Fill in" not in card.buttons


async def test_a_credential_is_refused_as_a_value_while_the_form_is_open(bot, slack):
    bot.put("pods", "1. `kubectl -n $NAMESPACE get pods`\n2. Wait.")
    await bot.start({"model": None})
    card = await start_run(bot, "pods")

    form = await fill_in(bot, card, "Fill in", {"$NAMESPACE": "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"})

    assert form.errors
    assert "$NAMESPACE needs a value" in card.text


async def test_a_field_that_was_left_alone_undoes_no_colleagues_value(bot, slack):
    bot.put("pods", "1. `kubectl -n $NAMESPACE logs <pod>`\n2. Wait.")
    await bot.start({"model": None})
    card = await start_run(bot, "pods")
    await open_window(bot, card, "Fill in", user=MEMBER2)
    await fill_in(bot, card, "Fill in", {"$NAMESPACE": "shop"})

    await slack.submit({"<pod>": "web-1"}, user=MEMBER2)
    await bot.idle()

    assert "kubectl -n shop logs web-1" in card.text


async def test_home_names_a_run_in_a_dm_without_a_dead_link(bot, slack):
    bot.put("disk-full", STEPS)
    await bot.start({"model": None})
    await start_run(bot, channel=slack.dm(MEMBER))

    assert "disk-full in a direct message" in (await slack.open_home(MEMBER)).text
