import errno
import os
import resource
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from app.skills.edits import Applied, Delete, Patch, Put, Refused, Unchanged, Write
from app.skills.ledger import Ledger
from app.skills.writer import Source
from state.errors import SupersededError
from state.records import approvals, audit, inbox, revisions
from tests.support.installation import ALICE, OPS, WEB, Installation, skill_text

V1, V2 = skill_text("deploy", "one\n"), skill_text("deploy", "two\n")


class CrashError(BaseException):
    """Nothing catches it, so only what was already committed or on disk is left, as after a kill."""


@pytest.fixture
def bot(database_url, tmp_path):
    with closing(Installation(tmp_path, database_url, max_skills=8)) as installation:
        yield installation


@contextmanager
def crashing_at(step):
    def crash(*_):
        raise CrashError

    with pytest.MonkeyPatch.context() as patch, pytest.raises(CrashError):
        patch.setattr(Ledger, step, crash)
        yield


def at_once(bot, edits):
    with ThreadPoolExecutor(len(edits)) as threads:
        return list(threads.map(lambda edit: bot.writer.apply(OPS, edit, ALICE), edits))


def test_twenty_patches_at_once_all_land(bot):
    bot.save("deploy", "".join(f"step {n}: old\n" for n in range(20)))
    outcomes = at_once(bot, [Patch("deploy", f"step {n}: old", f"step {n}: new") for n in range(20)])
    assert sorted(outcome.revision.number for outcome in outcomes) == list(range(2, 22))
    assert bot.path("deploy").read_bytes() == skill_text("deploy", "".join(f"step {n}: new\n" for n in range(20)))
    assert [text.count(b"new") for _, _, text in bot.history("deploy")] == list(range(21))


def test_of_twenty_creates_with_five_places_left_fifteen_are_told_why_not(bot):
    for n in range(3):
        bot.save(f"old-{n}")
    outcomes = at_once(bot, [Write(f"new-{n}", "What to do", "Steps.", None) for n in range(20)])
    assert Counter(getattr(outcome, "rule", "saved") for outcome in outcomes) == {"saved": 5, "full": 15}
    assert len(bot.files()) == 8


def test_a_save_from_an_old_base_is_refused_and_the_newer_work_stays(bot):
    base = bot.save("deploy", "one\n").digest
    assert isinstance(bot.writer.apply(OPS, Write("deploy", "What to do", "by Alice", base), ALICE), Applied)
    assert bot.writer.apply(OPS, Write("deploy", "What to do", "by Bob", base), Source("UBOB")).rule == "stale"
    assert bot.writer.apply(OPS, Write("deploy", "What to do", "unread", None), Source("UBOB")).rule == "exists"
    assert b"by Alice" in bot.path("deploy").read_bytes()


def test_saving_the_same_text_again_makes_no_revision(bot):
    base = bot.save("deploy", "one\n").digest
    assert bot.writer.apply(OPS, Put("deploy", V1, base), ALICE) == Unchanged()
    assert len(bot.history("deploy")) == 1


def test_deleting_a_skill_that_is_not_there_offers_the_nearest_name(bot):
    bot.save("deploy")
    assert "Nearest: deploy" in bot.writer.apply(OPS, Delete("deplyo"), ALICE).reason


def test_a_credential_is_refused_and_reaches_neither_the_file_nor_the_audit_trail(bot):
    token = "-".join(["xoxb", "4817263950412", "5928374061523", "Zq8LmW3vRt6YpK1sNd4HbG7c"])
    bot.save("deploy", "one\n")
    refusal = bot.writer.apply(OPS, Patch("deploy", "one", f"Use {token}"), ALICE)
    trail = bot.call(lambda connection: list(audit.trail(connection)))
    assert [record.event for record in trail] == ["create", "refused"]
    assert token not in refusal.reason + repr(trail)
    assert bot.path("deploy").read_bytes() == V1


@pytest.mark.parametrize("name", ["../up", "Deploy", "", "a/b", "nul\0"])
def test_a_name_that_is_no_skills_name_is_refused(bot, name):
    assert bot.writer.apply(OPS, Put(name, V1, None), ALICE).rule == "name"
    assert bot.files() == {}


@pytest.mark.parametrize("step", ["_finish", "_complete"], ids=["before the rename", "after the rename"])
@pytest.mark.parametrize(
    ("edit", "action", "text"),
    [(Patch("deploy", "one", "two"), "update", V2), (Delete("deploy"), "delete", None)],
    ids=["patch", "delete"],
)
def test_a_change_that_a_crash_cut_in_two_is_finished_once_under_its_authors_name(bot, step, edit, action, text):
    bot.save("deploy", "one\n")
    ticket = bot.call(inbox.store, "message", "C1", "1.0", "text")
    source = Source("UBOB", claim=bot.call(inbox.claim, ticket.id, "me", 0, fresh=True), step="1")
    with crashing_at(step):
        bot.writer.apply(OPS, edit, source)
    bot.ledger.sweep(OPS)  # must not take a renamed file for an edit by hand
    bot.ledger.recover()
    assert bot.writer.apply(OPS, edit, source).revision.number == 2  # the turn repeats its step
    assert bot.history("deploy") == [("create", "UALICE", V1), (action, "UBOB", text)]
    assert list(bot.files().values()) == ([text] if text else [])


def test_an_edit_by_hand_after_a_crash_is_not_overwritten_by_the_recovery(bot):
    bot.save("deploy", "one\n")
    with crashing_at("_finish"):
        bot.save("deploy", "two\n")
    bot.by_hand("deploy", mine := skill_text("deploy", "mine\n"))
    bot.ledger.recover()
    bot.ledger.sweep(OPS)
    assert list(bot.files().values()) == [mine]
    assert bot.history("deploy")[1:] == [("update", "disk", mine)]


def test_an_edit_by_hand_is_recorded_before_it_is_overwritten(bot):
    bot.by_hand("deploy", V1)
    bot.save("deploy", "two\n")
    bot.path("deploy").unlink()
    bot.ledger.sweep(OPS)
    assert bot.history("deploy") == [("create", "disk", V1), ("update", "UALICE", V2), ("delete", "disk", None)]


def test_a_folder_that_cannot_be_read_for_a_while_is_not_taken_for_a_deletion(bot):
    bot.save("deploy", "one\n")
    bot.path("deploy").unlink()
    bot.path("deploy").symlink_to("not-mounted")
    assert len(bot.ledger.sweep(OPS).broken) == 1
    assert len(bot.history("deploy")) == 1


def test_nothing_is_written_through_a_linked_folder_and_the_refusal_says_so(bot, tmp_path):
    bot.save("deploy", "one\n")
    bot.path("deploy").parent.rename(tmp_path / "elsewhere")
    bot.path("deploy").parent.symlink_to(tmp_path / "elsewhere")
    assert "is a link" in bot.writer.apply(OPS, Patch("deploy", "one", "two"), ALICE).reason
    assert bot.path("deploy").read_bytes() == V1


def test_a_full_disk_refuses_the_change_and_keeps_the_old_file(bot):
    bot.save("deploy", "one\n")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    folder = type(bot.ledger.folder(OPS))
    stage = folder.stage

    def stage_with_little_room(self, content):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
        try:
            return stage(self, content)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folder, "stage", stage_with_little_room)
        assert bot.writer.apply(OPS, Patch("deploy", "one", "two"), ALICE).rule == "disk"
    assert list(bot.files().values()) == [V1]
    assert bot.save("deploy", "two\n").number == 2


def test_a_rename_that_fails_leaves_the_old_file_and_no_revision(bot, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    bot.save("deploy", "one\n")
    monkeypatch.setattr(os, "replace", no_room)
    assert bot.writer.apply(OPS, Patch("deploy", "one", "two"), ALICE).rule == "disk"
    assert list(bot.files().values()) == [V1]
    assert (len(bot.history("deploy")), bot.call(revisions.pending)) == (1, [])


def test_a_replica_whose_turn_was_taken_over_makes_no_change(bot):
    ticket = bot.call(inbox.store, "message", "C1", "1.0", "text")
    old = bot.call(inbox.claim, ticket.id, "paused", 0, fresh=True)
    bot.call(inbox.claim, ticket.id, "other", 1, fresh=True)
    with pytest.raises(SupersededError):
        bot.save("deploy", source=Source("UBOB", claim=old, step="1"))
    assert bot.files() == {}


def test_approving_one_proposal_makes_the_other_stale(bot):
    base = bot.save("deploy", "one\n").digest
    bot.propose("deploy", V2, "p1")
    bot.propose("deploy", other := skill_text("deploy", "three\n"), "p2")
    bot.writer.apply(OPS, Put("deploy", V2, base), Source("UBOB", approver="UALICE", proposal="p1"))
    assert [bot.call(approvals.get, each).status for each in ("p1", "p2")] == ["approved", "stale"]
    assert bot.writer.apply(OPS, Put("deploy", other, base), Source("UBOB", proposal="p2")).rule == "decided"


@pytest.mark.parametrize("crash", [None, "_finish", "_remove_moved", "_complete"])
def test_a_moved_skill_keeps_its_history_even_across_a_crash(bot, crash):
    bot.save("deploy", "one\n")
    bot.save("deploy", "two\n")
    if crash:
        with crashing_at(crash):
            bot.writer.move(OPS, "deploy", WEB, "release", ALICE)
        bot.ledger.recover()
    else:
        bot.writer.move(OPS, "deploy", WEB, "release", ALICE)
    moved = skill_text("release", "two\n")
    assert bot.files() == {f"{WEB}/release/SKILL.md": moved}
    assert bot.history("release", WEB) == [
        ("create", "UALICE", V1),
        ("update", "UALICE", V2),
        ("move", "UALICE", moved),
    ]
    assert bot.history("deploy") == []
    assert bot.writer.earlier_text(WEB, "release", 1).raw == skill_text("release", "one\n")


def test_a_move_never_replaces_another_skill(bot):
    bot.save("deploy")
    bot.by_hand("deploy", V2, WEB)
    before = bot.files()
    assert isinstance(bot.writer.move(OPS, "deploy", WEB, "deploy", ALICE), Refused)
    assert bot.files() == before


def test_moves_in_both_directions_at_once_all_land(bot):
    moves = [(old, f"skill-{n}", new, f"skill-{n}", ALICE) for n, (old, new) in enumerate([(OPS, WEB), (WEB, OPS)] * 3)]
    for scope, name, *_ in moves:
        bot.save(name, scope=scope)
    with ThreadPoolExecutor(6) as threads:
        assert [outcome.revision.number for outcome in threads.map(lambda move: bot.writer.move(*move), moves)] == [
            2
        ] * 6


def test_a_command_waits_for_the_lock_that_the_bot_holds(bot):
    bot.save("deploy", "one\n")
    bot.save("deploy", "two\n")
    with bot.spawn("skills", "restore", "deploy", "1", "--scope", OPS.key) as command:
        with bot.ledger.locked(OPS):
            while command.poll() is None and not bot.is_waited_for():
                time.sleep(0.02)
            assert (command.poll(), bot.path("deploy").read_bytes()) == (None, V2)
        assert command.wait() == 0
    assert bot.history("deploy")[2] == ("restore", "operator", V1)
