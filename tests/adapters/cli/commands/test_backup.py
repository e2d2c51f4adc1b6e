import asyncio
import io
import json
import os
import shutil
import signal
import stat
import tarfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from sqlalchemy import select

from app.skills.edits import Delete, Put
from app.skills.writer import Source
from skills_store.scopes import Scope
from state.db import rows
from state.records import approvals, channels, inbox, revisions, threads, tokens, usage
from tests.support import forks
from tests.support.databases import fresh_postgres
from tests.support.installation import ALICE, OPS, WEB, Installation, skill_text
from tests.support.laptop import Laptop
from tests.support.replica import Replica, until

DIRECTIONS = pytest.mark.parametrize(
    "kinds", [("sqlite", "postgresql"), ("postgresql", "sqlite"), ("sqlite", "sqlite")], ids=" to ".join
)
# The command, which gets `kill -9` just before it does something to a path in the skills folder for the nth time.
KILLED = """
import os, sys
from adapters.cli.main import main
seen = []
def watch(event, arguments):
    if event == {!r} and "/data/skills/" in str(arguments[0]) and str(arguments[0]).endswith({!r}):
        seen.append(event)
        if len(seen) == {}:
            os.kill(os.getpid(), 9)
sys.addaudithook(watch)
main()
"""


@pytest.fixture
def install(tmp_path_factory):
    with ExitStack() as stack:

        def make(kind="sqlite"):
            url = stack.enter_context(fresh_postgres()) if kind == "postgresql" else None
            return stack.enter_context(closing(Installation(tmp_path_factory.mktemp("bot"), url)))

        yield make


@pytest.fixture
def archive(install, tmp_path):
    old = install()
    old.save("deploy")
    assert old.run("backup", tmp_path / "backup.tar.gz").exit_code == 0
    return tmp_path / "backup.tar.gz"


def tables(bot):
    return {
        name: bot.call(lambda connection, table=table: set(connection.execute(select(table))))
        for name, table in rows.TABLES.items()
    }


def carry(old, new, file):
    for bot, command in ((old, "backup"), (new, "restore")):
        result = bot.run(command, file)
        assert result.exit_code == 0, result.output


def repack(archive, change):
    with tarfile.open(archive) as tar:
        members = {member.name: tar.extractfile(member).read() for member in tar}
    change(members)
    with tarfile.open(archive, "w:gz") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
            else:
                member.size = len(content)
            tar.addfile(member, io.BytesIO(content) if member.isreg() else None)


def assert_refused(bot, archive, cause):
    before = bot.files(), tables(bot)
    result = bot.run("restore", archive)
    assert (result.exit_code, (bot.files(), tables(bot))) == (1, before)
    assert cause in result.stderr


@DIRECTIONS
def test_every_file_revision_and_pending_proposal_arrives(install, kinds, tmp_path):
    old, new = map(install, kinds)
    base = [old.save("deploy", f"Caf\u00e9 {n}\r\n", source=Source("UBOB", f"try {n}")) for n in range(3)][-1].digest
    old.save("gone", scope=WEB)
    old.writer.apply(WEB, Delete("gone"), ALICE)
    old.propose("deploy", proposed := skill_text("deploy", "better\n"))
    old.by_hand("By Hand", skill_text("by-hand"))
    old.save("broken")
    old.by_hand("broken", b"\x00\xff")
    script = old.path("deploy").with_name(os.fsdecode(b"check-\xff.sh"))
    script.write_text("echo ok\n")
    script.chmod(0o755)
    old.call(channels.set_name, OPS.id, "ops", "T1")
    old.call(threads.mark, OPS.id, "1.0", untrusted=True)
    old.call(usage.record, "a", OPS.id, usage.Usage("a", "answered", 7, 3, {"deploy": OPS.key}, True, "why?"))
    purged = old.save("leak")
    old.writer.purge(OPS, "leak", "operator")

    carry(old, new, tmp_path / "backup")
    assert (len(new.files()), new.files(), tables(new)) == (4, old.files(), tables(old))
    assert stat.S_IMODE(new.path("deploy").with_name(script.name).stat().st_mode) == 0o755
    assert stat.S_IMODE((tmp_path / "backup").stat().st_mode) == 0o600

    approved = new.writer.apply(OPS, Put("deploy", proposed, base), Source("UBOB", approver="UALICE", proposal="p1"))
    assert (approved.revision.number, new.call(approvals.get, "p1").status) == (4, "approved")
    assert approved.revision.id > old.call(rows.last_ids)["revisions"] >= purged.id  # an old Undo button finds nothing


@DIRECTIONS
async def test_messages_that_were_owed_an_answer_get_it_after_the_restore(install, kinds, tmp_path):
    old, new = map(install, kinds)
    for key in ("first", "second"):
        await Replica(old.database).send(key, thread="t")
    held = old.call(inbox.claim, 1, "old", 3, fresh=True)
    old.call(inbox.save, held, "half way")
    await asyncio.to_thread(carry, old, new, tmp_path / "backup")
    assert {(row.checkpoint, row.crashes) for row in tables(new)["inbox"]} == {("half way", 1), (None, 1)}
    bot = await Replica(new.database).start()
    try:
        await bot.send("third", thread="t")
        await until(lambda: bot.keys("ended") == ["first", "second", "third"])
    finally:
        await bot.queue.drain()


def issue_token(bot, name, expires_in=600):
    bot.call(tokens.add, tokens.Token(name, "UBOB", OPS.id, OPS.key, 0, time.time() + expires_in), f"{name}'s hash")


def live_tokens(bot):
    return [each.id for each in bot.call(tokens.live, time.time(), None)]


@DIRECTIONS
def test_a_token_that_was_revoked_after_the_backup_stays_so_unless_it_is_a_planned_move(install, kinds, tmp_path):
    old, new, moved = map(install, (*kinds, kinds[1]))
    issue_token(old, "leaked")
    issue_token(old, "expired", -1)
    old.run("backup", tmp_path / "backup")

    assert "Revoked 1 token." in new.run("restore", tmp_path / "backup").stdout
    assert "Revoked 0 tokens." in moved.run("restore", tmp_path / "backup", "--keep-tokens").stdout

    assert (live_tokens(new), live_tokens(moved)) == ([], ["leaked"])
    assert new.json("audit")[-1]["event"] == "token_revoked"


@pytest.mark.parametrize("first", [(), ("--keep-tokens",)], ids=str)
@pytest.mark.parametrize("moment", [("open", "SKILL.md", 1), ("os.rename", "", 1)], ids=["before the rows", "after"])
def test_the_rerun_of_a_restore_that_was_killed_revokes_and_counts_once(install, tmp_path, moment, first):
    old, new, archive = install(), install(), tmp_path / "backup"
    old.save("deploy")
    issue_token(old, "leaked")
    old.run("backup", archive)
    forks.run(["-c", KILLED.format(*moment), "--config", new.config, "restore", archive, *first])

    assert "Revoked 1 token." in new.run("restore", archive).stdout
    assert live_tokens(new) == []


@DIRECTIONS
def test_an_undo_button_from_after_the_backup_finds_no_other_revision(install, kinds, tmp_path):
    old, new, again = map(install, (*kinds, kinds[1]))
    old.save("deploy")
    carry(old, new, tmp_path / "backup")
    lost = {old.save("lost").id, new.save("lost-too").id}
    again.run("restore", tmp_path / "backup")

    assert len(lost | {again.save("later").id}) == 3


def test_a_thread_that_a_tools_output_reached_after_the_backup_is_not_trusted_again(install, tmp_path):
    old, new = install(), install()
    old.call(threads.mark, OPS.id, "1.0", joined=True)
    carry(old, new, tmp_path / "backup")
    assert new.call(threads.state_of, OPS.id, "1.0") == threads.ThreadState(joined=True, untrusted=True)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_backup_taken_among_changes_has_files_that_match_its_history(install, kind, tmp_path):
    old, done = install(kind), threading.Event()

    def keep_changing():
        for n in range(10_000):
            old.save("counter", f"{n}\n")
            old.save(f"skill-{n}")
            old.writer.move(OPS, f"skill-{n}", WEB, f"skill-{n}", ALICE)
            if n:
                old.writer.apply(WEB, Delete(f"skill-{n - 1}"), ALICE)
            if done.wait(0.02):
                return

    old.save("counter")
    with ThreadPoolExecutor(1) as background:
        changing = background.submit(keep_changing)
        codes = [old.run("backup", tmp_path / f"backup-{n}").exit_code for n in range(5)]
        done.set()
        changing.result()
    assert codes == [0] * 5
    moments = set()
    for n in range(5):
        new = install()
        assert new.run("restore", tmp_path / f"backup-{n}").exit_code == 0
        stored = tables(new)
        last = {(row.scope, row.name): row.content for row in sorted(stored["revisions"], key=lambda row: row.number)}
        assert new.files() == {f"{scope}/{name}/SKILL.md": raw for (scope, name), raw in last.items() if raw}
        assert (len(stored["audit"]), new.call(revisions.pending)) == (len(stored["revisions"]), [])
        moments.add(len(stored["revisions"]))
    assert len(moments) > 1


def test_a_linked_skill_is_saved_as_its_text_and_other_links_are_reported(install, tmp_path):
    old, new = install(), install()
    old.save("deploy")
    (tmp_path / "SKILL.md").write_bytes(skill_text("linked"))
    old.path("linked").parent.symlink_to(tmp_path)
    old.path("deploy").with_name("notes").symlink_to("nowhere")
    assert "notes' is a link" in old.run("backup", tmp_path / "backup").stderr
    new.run("restore", tmp_path / "backup")
    assert new.files() == {f"{OPS}/{name}/SKILL.md": skill_text(name) for name in ("deploy", "linked")}


def test_a_backup_replaces_an_earlier_backup_and_nothing_else(install, archive):
    bot = install()
    bot.save("newer")
    assert bot.run("backup", archive).exit_code == 0
    assert "not an earlier backup" in bot.run("backup", bot.data / "skillbook.db").stderr
    assert "no folder" in bot.run("backup", archive.parent / "missing" / "backup").stderr


@pytest.mark.parametrize(
    ("kind", "left"), [("postgresql", None), ("postgresql", "."), ("postgresql", "skills"), ("sqlite", "skills")]
)
def test_with_the_volume_not_mounted_nothing_is_backed_up_or_recorded_as_deleted(install, archive, kind, left):
    bot = install(kind)
    bot.save("deploy")
    bot.propose("deploy", skill_text("deploy", "better\n"))
    shutil.rmtree(bot.data if kind == "postgresql" else bot.data / "skills")
    if left:
        (bot.data / left).mkdir(parents=True)
    before = archive.read_bytes(), tables(bot)

    for command in (("backup", archive), ("audit",), ("skills", "list", "--scope", OPS)):
        result = bot.run(*command)
        assert (result.exit_code, "skills is missing or empty" in result.stderr) == (1, True)
    assert (archive.read_bytes(), tables(bot)) == before


def test_a_skill_is_restored_after_the_whole_tree_was_removed_once_its_folder_is_made(install):
    bot = install()
    bot.save("deploy")
    shutil.rmtree(bot.data / "skills")
    restore = ("skills", "restore", "deploy", "1", "--scope", OPS)
    Path(bot.run(*restore).stderr.partition("make the folder ")[2].removesuffix(".\n")).mkdir(parents=True)
    assert bot.run(*restore).exit_code == 0
    assert bot.path("deploy").exists()


def test_with_a_scopes_folder_away_nothing_is_backed_up_or_recorded_as_deleted(install, archive):
    bot, good = install(), archive.read_bytes()
    bot.save("deploy")
    bot.save("other", scope=WEB)
    folder = bot.path("deploy").parents[1]
    folder.rename(bot.data / "elsewhere")

    result = bot.run("backup", archive)

    assert (result.exit_code, str(folder) in result.stderr, archive.read_bytes()) == (1, True, good)
    assert bot.run("skills", "list", "--scope", WEB).exit_code == 0
    (bot.data / "elsewhere").rename(folder)
    assert (bot.run("backup", archive).exit_code, len(bot.history("deploy"))) == (0, 1)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.parametrize(
    "moment",
    [("open", "SKILL.md", 1), ("os.rename", "", 1), ("os.rename", "", 2), ("shutil.rmtree", "", 1)],
    ids=["while it unpacks", "before the first folder", "between two folders", "while it tidies up"],
)
def test_a_restore_that_was_killed_passes_for_nothing_and_a_rerun_finishes_it(install, tmp_path, kind, moment):
    old, new, archive = install(), install(kind), tmp_path / "backup"
    for scope in (OPS, Scope.agent()):
        old.save("deploy", scope=scope)
    old.run("backup", archive)
    good = archive.read_bytes()
    killed = forks.run(["-c", KILLED.format(*moment), "--config", new.config, "restore", archive])
    assert killed.returncode == -signal.SIGKILL

    for command in (("backup", archive), ("audit",), ("skills", "list", "--scope", OPS)):
        assert "has not finished" in new.run(*command).stderr
    assert archive.read_bytes() == good

    assert new.run("restore", archive).exit_code == 0
    assert (new.files(), tables(new)) == (old.files(), tables(old))


def test_a_restore_that_was_killed_is_not_finished_with_another_archive(install, archive, tmp_path):
    other, new = install(), install()
    other.save("other")
    other.run("backup", tmp_path / "other")
    forks.run(["-c", KILLED.format("os.rename", "", 1), "--config", new.config, "restore", archive])
    assert_refused(new, tmp_path / "other", "A restore of another backup")


def test_skills_that_were_all_deleted_by_hand_are_backed_up_as_deleted(install, archive):
    bot = install()
    bot.save("deploy")
    shutil.rmtree(bot.path("deploy").parent)
    assert bot.run("backup", archive).exit_code == 0
    assert bot.history("deploy")[-1][:2] == ("delete", "disk")


def test_a_backup_from_the_wrong_folder_makes_nothing_and_keeps_the_good_archive(archive, tmp_path):
    elsewhere, good = Laptop(tmp_path / "cron"), archive.read_bytes()

    done = elsewhere.run("backup", archive)
    assert (done.returncode, "has no database and no skills" in done.stderr) == (1, True)
    assert list(elsewhere.home.iterdir()) == []

    assert elsewhere.run("audit").returncode == 0  # which leaves an empty database there
    done = elsewhere.run("backup", archive)
    assert (done.returncode, "no skills and no history" in done.stderr) == (1, True)
    assert archive.read_bytes() == good


def test_skill_files_with_no_database_yet_are_backed_up(archive, tmp_path):
    fresh = Laptop(tmp_path / "fresh")
    (folder := fresh.home / "data/skills/agent/mine").mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(skill_text("mine"))
    assert "files: 1; revisions: 1" in fresh.run("backup", archive).stdout


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_target_with_a_file_or_a_row_is_refused(install, archive, kind):
    bot = install(kind)
    bot.by_hand("mine", skill_text("mine"))
    assert_refused(bot, archive, "skills is not empty")
    bot.path("mine").unlink()
    bot.call(threads.mark, "C1", "1.0", joined=True)
    assert_refused(bot, archive, "database is not empty")


def test_a_damaged_archive_is_refused_and_the_sound_one_can_follow(install, archive):
    bot, sound = install(), archive.read_bytes()
    flipped = [
        sound[:at] + bytes([sound[at] ^ 0xFF]) + sound[at + 1 :] for at in (200, len(sound) // 2, len(sound) - 6)
    ]
    for damaged in (b"", b"a note", sound[: len(sound) // 2], sound[:-1], *flipped):
        archive.write_bytes(damaged)
        assert_refused(bot, archive, "damaged")
    archive.write_bytes(sound)
    assert bot.run("restore", archive).exit_code == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda members: members.pop(f"skills/{OPS}/deploy/SKILL.md"), "damaged"),
        (lambda members: members.update({"database/revisions.jsonl": b""}), "damaged"),
        (lambda members: members.update({"skills/../../../outside": b"x"}), "leave the data folder"),
        (lambda members: members.update({"skills/link": "../.."}), "has a link"),
    ],
    ids=["a file is missing", "a table was emptied", "a path goes up", "a link"],
)
def test_an_archive_that_was_changed_is_refused(install, archive, change, cause):
    bot = install()
    repack(archive, change)
    assert_refused(bot, archive, cause)
    assert not list(bot.data.parent.rglob("outside"))


def test_an_absolute_path_is_refused(install, archive, tmp_path):
    repack(archive, lambda members: members.update({str(tmp_path / "outside"): b"x"}))
    assert_refused(install(), archive, "leave the data folder")
    assert not (tmp_path / "outside").exists()


@pytest.mark.parametrize("newer", [{"database_schema": "9999"}, {"format": 2}], ids=["schema", "format"])
def test_a_backup_from_a_newer_release_asks_for_an_upgrade(install, archive, newer):
    def change(members):
        members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | newer).encode()

    repack(archive, change)
    assert_refused(install(), archive, "from a newer Skillbook")
