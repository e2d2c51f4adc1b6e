"""What belongs to a skill's text and not to its name: its flags and its review. Every call blocks."""

from sqlalchemy import Connection

from skills_store.format.sameness import guidance_digest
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


def follow_text(connection: Connection, done: Revision, replaced: Head | None) -> None:
    """Ends the flags of the text that `done` replaces, and brings back the flags and the review of its own."""
    before = revisions.previous(connection, done) if replaced else None
    if before and replaced:
        revisions.keep_checked(connection, before, replaced.checked)
    if done.from_scope and done.from_name:
        flags.move(connection, (done.from_scope, done.from_name), done.scope, done.name)
    same = [each for each in with_same_text(connection, done) if each.id != done.id]
    if same:
        checked = revisions.last_checked(connection, [each.id for each in same])
        revisions.set_checked(connection, done.scope, done.name, checked or min(each.at for each in same))
    if before in same:
        return
    if before:
        ending = Status.FIXED if done.digest else Status.DELETED
        flags.end(connection, done.scope, done.name, ending, done.approver or done.author, revision=before.id)
    if same:
        flags.reopen(connection, done.scope, done.name, [each.id for each in same], done.id)
