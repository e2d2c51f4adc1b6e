"""The data folder, the disk or the database's files fail under a running bot, which says so and loses nothing."""

import asyncio
import os
import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import psycopg
import pytest
from structlog.testing import capture_logs

from adapters.sandbox import APPROVER, SUPPORT, TEAM
from tests.support.bot import SCOPE, skill_text
from tests.support.model import says
from tests.support.review import BODY, command, propose, said, story, write
from tests.support.talk import ask, reads

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
READY = (200, "ready\n")
CREATED = [("create", "disk", None)]


@pytest.fixture(autouse=True)
def every_turn_looks_at_the_disk(monkeypatch):
    monkeypatch.setattr("app.skills.library.SWEEP_S", 0)


@contextmanager
def away(folder, in_its_place):
    folder.rename(elsewhere := folder.with_name("elsewhere"))
    match in_its_place:
        case "a mount point":
            (folder / "lost+found").mkdir(parents=True)
        case "an empty folder":
            folder.mkdir()
        case "an error":  # which, unlike a permission, holds for root too
            folder.symlink_to(folder.name)
    yield
    if in_its_place == "a mount point":
        (folder / "lost+found").rmdir()
    if in_its_place != "nothing":
        folder.unlink() if folder.is_symlink() else folder.rmdir()
    assert not os.path.lexists(folder), "it was made again"
    elsewhere.rename(folder)


async def readiness(bot, status):
    async def answer():
        now, text = await bot.get("/readyz")
        return text if now == status else None

    return await bot.slack.wait_for(answer)


async def held_up(bot, logs, pieces):
    await bot.slack.wait_for(lambda: len({each["item"] for each in logs if each["event"] == "work_delayed"}) >= pieces)


async def doctor(bot, **options):
    """The errors that it finds."""
    done = await bot.cli("doctor", check=False, **options)
    errors = "\n".join(line for line in done.stdout.splitlines() if line.startswith("error"))
    assert done.returncode == bool(errors), done.stderr
    return errors


@pytest.mark.parametrize(
    ("database_url", "folder", "in_its_place"),
    [
        ("sqlite", "skills", "nothing"),
        ("postgresql", "skills", "nothing"),
        ("sqlite", "skills", "a mount point"),
        ("sqlite", "skills", "an error"),
        ("postgresql", f"skills/{SCOPE}", "nothing"),
        ("sqlite", f"skills/{SCOPE}", "an empty folder"),
        ("sqlite", f"skills/{SCOPE}", "a mount point"),
        ("sqlite", f"skills/{SCOPE}", "an error"),
    ],
    indirect=["database_url"],
)
async def test_a_folder_that_is_away_makes_work_wait_and_is_not_an_edit(slack, model, bot, folder, in_its_place):
    bot.put("disk-full", BODY)
    bot.put("deploy-check", "Check the pods.")
    await bot.start()
    _, card = await propose(bot)
    model.answer_with(lambda request: says(request.tool_results[0]) if request.tool_results else reads("deploy-check"))

    with capture_logs() as logs, away(bot.data / folder, in_its_place):
        asked = await slack.mention("how do I check a deploy?")
        assert (await slack.click(card, "Approve", user=APPROVER)).acked
        await held_up(bot, logs, 2)
        assert str(bot.data / folder) in await readiness(bot, 503)
        assert not slack.answers(asked)
    await bot.idle()

    assert "Check the pods." in said(slack, asked) and "Rotate" in bot.read("disk-full")
    assert story(bot, "deploy-check") == CREATED
    assert [action for action, *_ in story(bot)] == ["create", "update"]
    assert await bot.get("/readyz") == READY


@on_sqlite
async def test_a_channels_first_skill_and_the_operators_commands_do_not_make_the_folder_again(slack, model, bot):
    bot.put("disk-full", BODY)
    await bot.start()
    await ask(bot)
    model.answer_with(lambda request: says("Saved.") if request.tool_results else write("refunds"))

    with capture_logs() as logs, away(bot.data / "skills", "nothing"):
        await slack.mention("save it", user=APPROVER, channel=SUPPORT)
        await held_up(bot, logs, 1)
        assert "missing or empty" in (await bot.cli("audit", check=False)).stderr
        assert "missing or empty" in await doctor(bot)
    await bot.idle()

    assert bot.read("refunds", f"channel/{TEAM}/{SUPPORT}") and story(bot) == CREATED


@on_sqlite
async def test_a_scope_that_was_deleted_by_hand_is_an_outage_until_the_operator_says_so(slack, bot):
    bot.put("disk-full", BODY)
    await bot.start()
    await ask(bot)

    shutil.rmtree(bot.data / "skills" / SCOPE)
    advice = await readiness(bot, 503)
    assert "missing or empty" in (await bot.cli("skills", "list", "--scope", SCOPE, check=False)).stderr
    assert story(bot) == CREATED
    Path(advice.partition("make the folder ")[2].removesuffix(".\n")).mkdir(parents=True)
    turn = await ask(bot, "what now?", write("fresh"), user=APPROVER)

    assert (turn.catalog, story(bot)[-1]) == ([], ("delete", "disk", None))
    assert bot.read("fresh") and await bot.get("/readyz") == READY


@on_sqlite
async def test_a_skill_whose_folder_comes_back_has_its_supporting_files_again(bot, tmp_path):
    (source := tmp_path / "source/deploy").mkdir(parents=True)
    (source / "SKILL.md").write_text(skill_text("deploy", "See hosts.md."))
    (source / "hosts.md").write_text("web-1")
    await bot.cli("skills", "import", source, "--scope", SCOPE)
    await bot.start()

    (folder := bot.path("deploy").parent).rename(tmp_path / "aside")
    assert "No skills" in (await command(bot, "list")).text
    (tmp_path / "aside").rename(folder)

    assert "Files: hosts.md" in (await command(bot, "show deploy")).text


@on_sqlite
async def test_a_bot_whose_data_was_emptied_and_restored_takes_no_work_until_it_is_restarted(slack, bot, tmp_path):
    bot.put("disk-full", BODY)
    await bot.start()
    await bot.cli("backup", tmp_path / "backup")
    slack.delivery.retry_delays, slack.events.mention_as = (), ("app_mention",)

    shutil.rmtree(bot.data)
    assert "skillbook.db is gone" in await readiness(bot, 503)
    assert not bot.data.exists()
    await bot.cli("restore", tmp_path / "backup")
    asked = await slack.mention("anyone there?")
    await slack.delivered()

    (unacked,) = slack.delivery.lost
    assert "was replaced" in await readiness(bot, 503)
    await bot.restart()
    assert (await slack.deliver(unacked.payload, retry=1)).acked
    await slack.answer(asked, "OK")
    assert story(bot) == CREATED


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux, to limit a running process")
async def test_a_full_disk_fails_readyz_and_doctor_until_there_is_room(slack, process):
    full, roomy = (0, resource.RLIM_INFINITY), (resource.RLIM_INFINITY,) * 2
    process.put("disk-full", BODY)
    await process.start()
    running = psutil.Process(process.process.pid)

    running.rlimit(resource.RLIMIT_FSIZE, full)  # no file can grow
    assert "is full" in await readiness(process, 503)
    assert "Cannot write" in await doctor(process, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, full))
    running.rlimit(resource.RLIMIT_FSIZE, roomy)

    await readiness(process, 200)
    await slack.answer(await slack.mention("hello"), "OK")
    assert not await doctor(process)


@on_sqlite
async def test_a_corrupt_page_fails_readyz_and_doctor_until_it_is_mended(slack, process):
    file = process.data / "skillbook.db"
    process.put("disk-full", BODY)
    await process.cli("audit")
    with closing(sqlite3.connect(file)) as connection:
        ((page,),) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'revisions'")
        ((size,),) = connection.execute("PRAGMA page_size")
    process.patch({"app.skills.storage_probe._SCAN_SHARE": 1, "app.skills.storage_probe.RECENT_S": 2})
    await process.start()

    with file.open("r+b", buffering=0) as raw:
        sound = os.pread(raw.fileno(), size, (page - 1) * size)
        os.pwrite(raw.fileno(), b"\xff" * size, (page - 1) * size)
        assert "The database is damaged" in await readiness(process, 503)
        assert "The database is damaged" in await doctor(process)
        os.pwrite(raw.fileno(), sound, (page - 1) * size)

    await readiness(process, 200)
    await slack.answer(await slack.mention("hello"), "OK")
    assert not await doctor(process)


@contextmanager
def refusing_rows(url, table, condition):
    """The server's own error for each new row, since the tests' PostgreSQL shares its disk with other tests."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"""
            CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE {condition}; END';
            CREATE TRIGGER refuse BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION refuse()
        """)
        yield
        connection.execute("DROP FUNCTION refuse CASCADE")


@on_postgres
async def test_a_postgresql_whose_disk_is_full_fails_readyz_and_doctor(bot):
    await bot.start()
    with refusing_rows(bot.database_url, "inbox", "disk_full"):
        assert "disk is full" in await readiness(bot, 503)
        assert "disk is full" in await doctor(bot)
    assert await bot.get("/readyz") == READY


@on_postgres
async def test_damage_that_only_a_turn_meets_fails_readyz_too(slack, bot, monkeypatch):
    monkeypatch.setattr("app.skills.storage_probe.RECENT_S", 2)
    await bot.start()
    with refusing_rows(bot.database_url, "turns", "index_corrupted"):
        await slack.mention("hello")
        assert "The database is damaged" in await readiness(bot, 503)
    await asyncio.gather(bot.idle(), readiness(bot, 200))
