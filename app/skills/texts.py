"""What belongs to a skill's text and not to its name: its flags and its review. Every call blocks."""

from contextlib import suppress

from sqlalchemy import Connection

from skills_store.format.document import decode
from skills_store.format.header import read_header
from skills_store.format.metadata import LAST_REVIEWED_ON, reviewed_at
from skills_store.format.sameness import guidance_digest
from skills_store.problems import UnusableError
from state.records import flags, revisions
from state.records.approval_kinds import Status
from state.records.revisions import Head, Revision


def with_same_text(connection: Connection, revision: Revision) -> list[Revision]:
    """The revisions under its name that tell a reader what it does, itself included. The latest comes last."""
    past = [each for each in revisions.under_name(connection, revision.scope, revision.name) if each.digest]
    if len(past) == 1:
        return past if revision.digest else []
    known = revisions.guidance(connection, revision.scope, revision.name)
    for each in past:
        if each.digest and each.digest not in known:
            known[each.digest] = guidance_digest(revisions.content(connection, each) or b"")
            revisions.set_guidance(connection, each, known[each.digest])
    return [each for each in past if known[each.digest or ""] == known.get(revision.digest or "")]


def follow_text(connection: Connection, done: Revision, replaced: Head | None, *, is_from_file: bool) -> None:
    """Ends the flags of the text that `done` replaces, and brings back the flags and the review of its own."""
    before = revisions.previous(connection, done) if replaced else None
    is_dated = bool(done.number != 1 and _dates_its_review(connection, done if done.digest else before))
    if before and replaced:
        revisions.keep_checked(connection, before, replaced.checked_at if is_dated else replaced.checked)
    if done.from_scope and done.from_name:
        flags.move(connection, (done.from_scope, done.from_name), done.scope, done.name)
    same = [each for each in with_same_text(connection, done) if each.id != done.id]
    if same:
        checked = revisions.last_checked(connection, [each.id for each in same])
        written = None if is_dated else min(each.at for each in same)
        revisions.set_checked(connection, done.scope, done.name, checked or written)
    elif is_dated and replaced and done.digest:
        # Whoever edits the file can change its date. An edit in Slack leaves the header alone, so it counts itself.
        revisions.set_checked(connection, done.scope, done.name, replaced.checked_at if is_from_file else done.at)
    if before in same:
        return
    if before:
        ending = Status.FIXED if done.digest else Status.DELETED
        flags.end(connection, done.scope, done.name, ending, done.approver or done.author, revision=before.id)
    if same:
        flags.reopen(connection, done.scope, done.name, [each.id for each in same], done.id)


def _dates_its_review(connection: Connection, revision: Revision | None) -> bool:
    raw = revisions.content(connection, revision) or b""
    with suppress(UnusableError):
        return LAST_REVIEWED_ON.encode() in raw and reviewed_at(read_header(decode(raw)).fields) is not None
    return False
