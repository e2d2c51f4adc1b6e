"""What `tests/release/team.py` left still works: git, flags, reviews, gaps, alerts, drafts, vectors and a laptop."""

import asyncio

import pytest

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from adapters.slack.manifest import SAVE_THREAD
from state.db import tables
from tests.support.alerts import BOT, alertmanager
from tests.support.bot import SCOPE
from tests.support.git import Repository
from tests.support.health import DAY, figures
from tests.support.laptop import Laptop
from tests.support.model import says
from tests.support.release import RELEASES, having, posts, printed, unpack
from tests.support.review import command, inbox_of, opens, page, press, records, said, stored, story, submit
from tests.support.search import indexed, model_folder

SYNCED = f"channel/{TEAM}/{SUPPORT}"
LOOKUP = {"model": None}

pytestmark = pytest.mark.parametrize(
    "release", [each for each in RELEASES if each.name != "17c30b5"], ids=lambda it: it.name
)


@pytest.fixture
def git(bot, kept):
    made = Repository(bot.folder / "team")
    unpack(kept.folder / "repository.tar.gz", made.bare)
    made.git("pull", "origin", "main")
    return made


async def start(bot, **changes):
    bot.model.answer_with(lambda request: says("It is done."))
    await bot.start(bot.changes | changes)
    await bot.idle()


async def sync(bot, code=0):
    """The status of each name that has news."""
    rows = await asyncio.to_thread(printed, bot, "sync", code=code)
    return {row["name"]: row["status"] for row in rows if row["status"] in ("added", "updated", "deleted", "conflict")}


async def answer(bot, name, channel=ONCALL):
    return (await bot.slack.answer(await bot.slack.mention(f"${name}", channel=channel), "Read: ")).text


async def health(bot, kind, scope=SCOPE):
    found = await asyncio.to_thread(printed, bot, "skills", "health", "--scope", scope)
    return [each for each in found if each["kind"] == kind]


def files(bot):
    root = bot.data / "skills" / SYNCED
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("label", "winner"), [("Take git's", "Git's way."), ("Keep Slack's", "Slack's way.")])
async def test_the_next_sync_changes_nothing_and_the_old_card_settles_the_conflict(bot, slack, git, label, winner):
    before, unmerged = files(bot), {path: git.show(path) for path in git.paths()}
    assert "Do not delete the pod." in unmerged["pods.md"] and "triage/SKILL.md" in unmerged
    assert before["drain/run.sh"] == b"echo ok\n"

    assert await sync(bot, code=1) == {"dns": "conflict"}
    assert (files(bot), {path: git.show(path) for path in git.paths()}) == (before, unmerged)

    await start(bot)
    await slack.wait_for(lambda: any("paging" in each.text for each in slack.messages(SUPPORT)))  # git's queued note
    await press(bot, having(label, slack.messages(SUPPORT)), label)
    await sync(bot)
    assert winner in bot.read("dns", SYNCED) and git.merge()
    git.edit("vault.md", "Step 2", "Step two")
    git.commit({"drain/run.sh": "echo better\n"})

    assert await sync(bot) == {"drain": "updated"}
    assert winner in git.show("dns.md", "main") and git.pull_request() == []
    assert "Do not delete the pod." in bot.read("pods", SYNCED) and bot.read("triage", SYNCED)
    assert files(bot)["drain/run.sh"] == b"echo better\n"
    assert bot.read("vault", SYNCED) is None and "marmalade" not in stored(bot)


async def test_flags_and_reviews_still_hold_and_an_old_card_dismisses(bot, slack):
    await start(bot, **LOOKUP)

    assert "flagged" in await answer(bot, "mail-queue") and "flagged" not in await answer(bot, "slow-api")
    shown = (await command(bot, "show mail-queue", APPROVER)).text
    assert "The port is 9090 now" in shown and "Step 3 is out of date" in shown
    assert "overdue" in await answer(bot, "backups", SUPPORT) and "overdue" not in await answer(bot, "certs", SUPPORT)
    assert [each["name"] for each in await health(bot, "overdue", SYNCED)] == ["backups"]

    cards = [each for each in inbox_of(slack, APPROVER) if "mail-queue" in each.text]
    assert len(cards) == 2
    for card in cards:
        if card.buttons:
            await press(bot, card, "Dismiss")

    assert "flagged" not in await answer(bot, "mail-queue") and not any(card.buttons for card in cards)
    for reporter in (MEMBER, MEMBER2):
        assert sum("Dismissed" in each.text for each in inbox_of(slack, reporter)) == 1
    assert sum("Fixed" in each.text for each in inbox_of(slack, MEMBER)) == 1  # which the release had sent

    answers = (each for root in slack.messages(ONCALL) for each in slack.thread(root))
    await press(bot, having("Undo", [each for each in answers if "Updated slow-api" in each.text]), "Undo")
    assert "flagged" in await answer(bot, "slow-api")


async def test_queued_work_is_done_an_alert_stays_quiet_and_the_gaps_are_listed(bot, slack, kept, way):
    await start(bot)

    assert "Rotate the journal" in bot.read("log-flood") and len(story(bot, "log-flood")) == 2
    assert any("It names no host" in each.text for each in inbox_of(slack, APPROVER))
    assert "Read: slow-api" in posts(bot, kept, "queued_alert")[0].text
    assert having("Draft it anyway", slack.ephemerals(APPROVER))
    for service in ("clicked", "approved"):  # a restore cannot know whether they have run
        assert (bot.folder / service).is_dir() == (way == "upgraded")

    again, other = [await slack.say(bot_id=BOT, **alertmanager(name)) for name in ("NodeDown", "MailQueue")]
    await bot.idle()
    assert "Read: node-down" in posts(bot, kept, "alert")[0].text
    assert said(slack, again) == "" and "Read: mail-queue" in said(slack, other)

    gaps = {each["detail"]: each["count"] for each in await health(bot, "gap")}
    assert (gaps["how do I rebalance the kafka partitions?"], gaps["PrinterJammed"]) == (2, 1)


async def test_weeks_that_the_release_did_not_count_are_not_shown_as_zeros(bot, slack):
    with records(bot) as connection:
        connection.execute(tables.turns.update().values(at=tables.turns.c.at - 20 * DAY))
    await start(bot, **LOOKUP)
    await answer(bot, "node-down")
    await slack.say(bot_id=BOT, **alertmanager("MailQueue"))
    await bot.idle()

    shown = (await command(bot, "usage")).text
    assert "Questions, on record since" in shown and "Alerts, on record since" in shown and "(" not in shown
    assert (figures(shown)["With a runbook"], figures(shown)["Without one"]) == ("1", "0")


async def test_a_waiting_draft_opens_and_a_saved_thread_is_still_known(bot, slack, kept):
    room, threads = slack.room(ONCALL), kept.story["threads"]
    ready = slack.workspace.post_ephemeral(room, APPROVER, kept.story["team"]["draft"], threads["drafted"])
    await start(bot, **LOOKUP)

    assert (await page(slack, ready, "Open the draft", APPROVER)).values["Steps"] == "Step the clock."
    await submit(bot, {})
    assert "Step the clock.\n\nSource: http" in bot.read("ntp-drift")

    async def save_again():
        view = await opens(slack, APPROVER, slack.shortcut(room.messages[threads["saved"]], SAVE_THREAD, user=APPROVER))
        await slack.close_modal(APPROVER)
        return view

    assert "already saved in redis-memory" in (await save_again()).text
    await slack.say("Raising maxmemory helps too", thread=room.messages[threads["saved"]])
    view = await save_again()
    assert (view.values["Save to"], view.values["Steps"]) == ("redis-memory", "Raising maxmemory helps too")


async def test_vectors_are_made_anew_for_passages_and_the_releases_are_dropped(bot):
    await start(bot, **LOOKUP, search={"model": str(model_folder())})
    made = await indexed(bot)

    assert "db-failover" in (await command(bot, "search switch over to the replica database")).text
    with records(bot) as connection:
        rows = connection.execute(tables.vectors.select()).all()
    assert sorted(row.digest for row in rows if row.digest in made) == sorted(made)


async def test_a_laptop_keeps_both_connections_and_follows_its_proposal(bot, slack, kept, tmp_path):
    laptop = Laptop(tmp_path / "engineer")
    unpack(kept.folder / "engineer.tar.gz", laptop.home)
    for file, then, now in (
        (".config/skillbook/connection.json", kept.story["url"], bot.url),
        (".local/state/skillbook/pulled.json", kept.story["home"], str(laptop.home)),
    ):
        (laptop.home / file).write_text((laptop.home / file).read_text().replace(then, now))
    pulled = laptop.home / ".claude/skills"
    bot.put("pods", "Page the platform team.", scope=SYNCED)
    await start(bot)

    done = await laptop.skillbook("pull")
    assert done.returncode == 0, done.stderr
    assert (pulled / "drain/ref/pools.md").read_text() == "Blue first.\n"
    assert "Page the platform team." in (pulled / "pods/SKILL.md").read_text()
    assert "6379" in (pulled / "cache-cold/SKILL.md").read_text() and "your proposal waits" in done.stderr

    await press(
        bot, having("Approve", [each for each in slack.messages(ONCALL) if "cache-cold" in each.text]), "Approve"
    )
    assert "6379" in bot.read("cache-cold")
    bot.path("cache-cold").write_text(bot.read("cache-cold") + "4. Warm it.\n")
    await bot.restart()
    await laptop.skillbook("pull")
    assert "4. Warm it." in (pulled / "cache-cold/SKILL.md").read_text()
