"""Gathers what the plan goes by. It finds the base however a pull request was merged or a history rewritten."""

from collections.abc import Container
from itertools import chain
from pathlib import Path

from rapidfuzz.distance import Indel

from app.git.branch import Branch, as_stored
from app.git.pairs import Pair, PushedVersion, Version
from app.git.plan import Sides
from app.git.tracker import Tracker
from app.imports.merge import merge
from app.imports.pairing import ImportedText
from app.skills.ledger import GIT
from skills_store.format.sameness import normalized
from skills_store.imports.candidates import Candidate, name_of


def sides_of(branch: Branch, tracker: Tracker, pair: Pair, taken: Container[str]) -> Sides:
    """`taken` are the names of the scope's skills. Raises `UnusableError` for a file that cannot be read."""
    file = pair.file
    theirs = branch.version(file) if file else None
    pair = with_merged_push(branch, pair, theirs)
    is_replaced = branch.log.is_rewritten and pair.row.blob not in (None, theirs and theirs.blob)
    if is_replaced and _drops_an_edit(tracker, pair, theirs):
        pair = pair.with_texts(unrelated=True)
    if not (file and theirs):
        is_excluded = pair.row.path is not None and branch.excludes(Path(pair.row.path))
        is_from_file = any(each.origin for each in tracker.history(pair)[:1])
        return Sides(pair, tracker.ours(pair), None, is_excluded=is_excluded, is_from_file=is_from_file)
    if pair.live and not (pair.row.in_branch or pair.texts.base):  # both sides made one of this name
        pair = pair.with_texts(base=theirs, unrelated=True)
    ours, base, their_text = tracker.ours(pair), pair.texts.ancestor, theirs.raw or b""
    return Sides(
        pair,
        ours,
        theirs,
        merged=None if ours is None else merge(base, ours, their_text),
        sent=tuple(_rebased(each, base, their_text) for each in pair.texts.sent),
        supporting=as_stored(branch.supporting(file)),
        spellings=file.spellings,
        free_name=_free_name(pair, file, taken),
        is_name_taken=pair.name in taken,
    )


def with_merged_push(branch: Branch, pair: Pair, theirs: Version | None) -> Pair:
    """The pair with what we pushed as its base, once the branch has had that, even if squashed or for one commit."""
    if not (sent := pair.texts.sent):
        return pair
    paths = pair.paths | ({theirs.path} if theirs else set())
    blobs = [*filter(None, [theirs.blob if theirs else None]), *branch.log.versions(paths)]
    for each in sent:
        is_there = (theirs and theirs.path == each.path) or branch.log.versions([each.path])
        if each.raw and each.path != pair.row.path and is_there:
            called = name_of(Path(branch.tree.origin(Path(each.path))), each.raw)
            pair = pair.with_row(name=each.name, path=each.path).with_texts(called=called)
    deletion = next((each for each in sent if each.text is None), None)
    is_deleted = deletion and (not theirs or branch.log.has_deleted(deletion.path))
    if not (merged := deletion if is_deleted else _merged_push(branch, pair, theirs, blobs)):
        return pair
    pair = pair.with_base(merged).with_texts(sent=sent[sent.index(merged) + 1 :])
    return pair.with_row(path=pair.row.path or merged.path)


def _merged_push(branch: Branch, pair: Pair, theirs: Version | None, blobs: list[str]) -> PushedVersion | None:
    """The push that one of these blobs is, holds, or is a reviewer's amendment of, or None."""
    sent = [each for each in pair.texts.sent[::-1] if each.text is not None]
    for blob in blobs:
        if exact := next((each for each in sent if each.blob == blob), None):
            return exact
        if theirs and blob == pair.row.blob:
            continue
        text = branch.source_at(sent[0].path, blob) if sent else None
        if text is not None and (held := [each for each in sent if _holds(pair, text, each)]):
            lines = text.splitlines()
            return max(held, key=lambda each: Indel.normalized_similarity((each.raw or b"").splitlines(), lines))
        arrived = next((each for each in sent if each.arrived), None)
        if arrived and blob in branch.under_review(arrived):
            return arrived
    return None


def _holds(pair: Pair, text: bytes, sent: PushedVersion) -> bool:
    """Whether the text has the change that was pushed, among others."""
    if not pair.row.in_branch:  # a new file: the pull request may have touched it up
        return sent.arrived and ImportedText.of("", text).is_like(ImportedText.of("", sent.raw or b""))
    return merge(pair.texts.ancestor, sent.raw or b"", text) == text


def _rebased(sent: PushedVersion, base: bytes, theirs: bytes) -> PushedVersion:
    """The push with git's changes too: it may still be merged, and must not then seem to undo them."""
    text = sent.raw and merge(base, sent.raw, theirs)
    return sent.model_copy(update={"text": text.decode()}) if text else sent


def _drops_an_edit(tracker: Tracker, pair: Pair, theirs: Version | None) -> bool:
    """Whether git's side undoes what someone wrote in Slack. A forced push is not taken for a decision to do so."""
    base, now = _lines(pair.texts.ancestor), _lines(theirs.raw if theirs else None)
    before: set[bytes] = set()
    for revision in tracker.history(pair):
        after = _lines(tracker.content(revision))
        lost, back = (after - before) & (base - now), (before - after) & (now - base)
        if (lost or back) and revision.author != GIT and not revision.origin:
            return True
        before = after
    return False


def _lines(raw: bytes | None) -> set[bytes]:
    return set(filter(bytes.strip, normalized(raw or b"").splitlines()))


def _free_name(pair: Pair, file: Candidate, taken: Container[str]) -> str:
    if pair.name in file.spellings and pair.name not in taken:
        return pair.name
    own = pair.name if pair.live else None
    names = chain([file.name], file.longer_names())
    return next((name for name in names if name == own or name not in taken), file.name)
