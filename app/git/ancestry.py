"""Finds the text that both sides last had, however a pull request was merged or a history rewritten."""

from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from app.git.branch import Branch
from app.git.merging import merge
from app.git.records import Record, Sent, Version
from app.imports.pairing import ImportedText
from app.skills.ledger import GIT
from skills_store.format.sameness import normalized
from skills_store.imports.candidates import name_of


def take_what_was_merged(branch: Branch, record: Record, theirs: Version | None) -> None:
    """What we pushed becomes the base once the branch has had it, even if only squashed or for one commit."""
    texts = record.texts
    if not texts.sent:
        return
    paths = record.paths | ({theirs.path} if theirs else set())
    blobs = [*filter(None, [theirs.blob if theirs else None]), *branch.history.versions(paths)]
    for each in (each for each in texts.sent if each.raw and each.path != record.row.path):
        is_merged_there = (theirs and theirs.path == each.path) or branch.history.versions([each.path])
        if is_merged_there:
            record.row = replace(record.row, name=each.name, path=each.path)
            texts.called = name_of(Path(branch.tree.origin(Path(each.path))), each.raw or b"")
    deletion = next((each for each in texts.sent if each.text is None), None)
    is_deleted = deletion and (not theirs or branch.history.has_deleted(deletion.path))
    merged = deletion if is_deleted else _merged(branch, record, theirs, blobs)
    if merged:
        record.take(merged)
        texts.sent = texts.sent[texts.sent.index(merged) + 1 :]
        if record.row.path is None:
            record.row = replace(record.row, path=merged.path)


def rebase_what_was_sent(branch: Branch, record: Record, theirs: Version) -> None:
    """Before the base moves on. An older push may still be merged, and must not then seem to undo git's changes."""
    for each in record.texts.sent:
        if each.raw and (text := merge(branch.git, record.texts.ancestor, each.raw, theirs.raw or b"")):
            each.text = text.decode()


def doubt_rewritten_base(record: Record, theirs: Version | None) -> None:
    """A forced push that drops what someone wrote in Slack is not taken for a decision to drop it."""
    base, now = _lines(record.texts.ancestor), _lines(theirs.raw if theirs else None)
    before: set[bytes] = set()
    for revision in record.history():
        after = _lines(record.content(revision))
        if revision.author != GIT and not revision.origin:
            lost, back = (after - before) & (base - now), (before - after) & (now - base)
            record.texts.unrelated |= bool(lost or back)
        before = after


def _merged(branch: Branch, record: Record, theirs: Version | None, blobs: list[str]) -> Sent | None:
    sent = [each for each in record.texts.sent[::-1] if each.text is not None]
    for blob in blobs:
        if exact := next((each for each in sent if each.blob == blob), None):
            return exact
        if theirs and blob == record.row.blob:
            continue
        if sent and (text := branch.source_at(sent[0].path, blob)) is not None:
            held = [each for each in sent if _holds(branch, record, text, each)]
            if held:
                return max(held, key=lambda each: _likeness(each.raw, text))
        arrived = next((each for each in sent if each.arrived), None)
        if arrived and blob in branch.under_review(arrived):
            return arrived
    return None


def _holds(branch: Branch, record: Record, text: bytes, sent: Sent) -> bool:
    """Whether the text has the change that was sent, among others."""
    if record.row.blob is None:  # a new file: the pull request may have touched it up
        return sent.arrived and ImportedText.of("", text).is_like(ImportedText.of("", sent.raw or b""))
    return merge(branch.git, record.texts.ancestor, sent.raw or b"", text) == text


def _likeness(first: bytes | None, second: bytes) -> float:
    return SequenceMatcher(None, (first or b"").splitlines(), second.splitlines()).quick_ratio()


def _lines(raw: bytes | None) -> set[bytes]:
    return set(filter(bytes.strip, normalized(raw or b"").splitlines()))
