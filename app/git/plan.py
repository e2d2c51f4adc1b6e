"""Decides what becomes of one skill, given its file in the branch. It reads nothing and changes nothing."""

from dataclasses import dataclass, replace

from app.git.pairs import Pair, PushedVersion, Version
from app.git.report import SyncStatus
from app.imports.plan import Verdict, compare
from skills_store.format.sameness import same_text

_STATUS = {Verdict.UPDATE: SyncStatus.UPDATED, Verdict.MERGE: SyncStatus.MERGED}


@dataclass(frozen=True, slots=True)
class Sides:
    """All that the decision goes by. The base is in the pair's texts."""

    pair: Pair
    ours: bytes | None  # the skill, as its file would be
    theirs: Version | None
    merged: bytes | None = None  # with both sides' changes, unless they conflict
    sent: tuple[PushedVersion, ...] = ()  # what we pushed, with git's changes
    supporting: str | None = None  # the file's supporting files
    spellings: tuple[str, ...] = ()  # of the name that the file asks for
    free_name: str = ""  # the best of the file's names that no other skill has
    is_name_taken: bool = False  # the deleted skill's, by another
    is_excluded: bool = False  # the missing file's path, by the settings
    is_from_file: bool = True  # the skill, rather than written in Slack


@dataclass(frozen=True, slots=True)
class Plan:
    status: SyncStatus
    after: Pair  # once the plan is applied
    renamed: Pair | None = None  # after its first step, if that is a rename
    text: bytes | None = None  # the skill as its file would then be, if there are both
    writes_text: bool = False
    is_theirs: bool = False  # the text is the file's, with nothing from Slack
    checks_file: bool = False  # since the writer will not see the file's text, or not first
    backdates: bool = False  # an adopted skill is as old as its text in git, not as its import


def plan(sides: Sides) -> Plan:
    pair, theirs = sides.pair, sides.theirs
    if theirs and sides.ours is None and pair.row.is_adopted:
        pair = pair.with_texts(files_to_delete=sides.supporting)
    verdict = _verdict(pair, sides)
    if theirs:
        pair = pair.with_row(path=theirs.path, in_branch=True)
    if verdict is Verdict.CONFLICT:
        return Plan(SyncStatus.CONFLICT, pair, checks_file=True)
    pair = pair.with_texts(offer=None)
    if theirs is None:
        after = pair.with_base(Version(path=pair.row.path or "")).with_row(ahead=verdict is Verdict.OURS)
        return Plan(SyncStatus.DELETED if verdict is Verdict.DELETE else SyncStatus.UNCHANGED, after)
    if verdict is Verdict.CREATE:
        # Under its old name, a deleted skill comes back with its history.
        pair = replace(pair, latest=pair.latest if pair.name == sides.free_name else None)
        pair = pair.with_row(name=sides.free_name, files=None, ahead=False).with_texts(called=sides.spellings[0])
        return Plan(SyncStatus.CREATED, pair.with_base(theirs), text=theirs.raw, writes_text=True, is_theirs=True)
    if sides.ours is None:  # the deletion is still to be pushed
        return Plan(SyncStatus.UNCHANGED, pair.with_base(theirs).with_row(ahead=True))
    return _with_both(pair, sides, theirs, verdict)


def has_same_files(pair: Pair, supporting: str | None) -> bool:
    """Whether git's supporting files are those that the pair has seen."""
    return supporting == pair.row.files or (not pair.live and supporting == pair.texts.files_to_delete)


def _verdict(pair: Pair, sides: Sides) -> Verdict:
    """The decision table's verdict, with git's exceptions to it."""
    ours, theirs = sides.ours, sides.theirs.raw if sides.theirs else None
    has_base = pair.row.in_branch or None not in (ours, theirs)
    verdict = compare(pair.texts.ancestor if has_base else None, ours, theirs, sides.merged)
    if theirs is None and sides.is_excluded and ours is not None:
        # Excluding a file deletes its skill only if that is wholly git's.
        return verdict if verdict is Verdict.DELETE and sides.is_from_file else Verdict.OURS
    if ours is None and verdict is Verdict.OURS and not has_same_files(pair, sides.supporting):
        verdict = Verdict.CONFLICT
    # No approver could bring a deleted skill back under a name that another has.
    return Verdict.CREATE if ours is None and verdict is Verdict.CONFLICT and sides.is_name_taken else verdict


def _with_both(pair: Pair, sides: Sides, theirs: Version, verdict: Verdict) -> Plan:
    before, name, called = sides.pair.row, pair.name, pair.texts.called
    is_untouched = same_text(sides.ours, pair.texts.ancestor)
    # If both sides have renamed it, Slack's name stays and goes to review.
    is_renamed_in_git = name == before.name and called is not None and {called, name}.isdisjoint(sides.spellings)
    renamed = None
    if is_renamed_in_git and sides.free_name != name and pair.latest:
        latest = replace(pair.latest, name=sides.free_name)
        pair = renamed = replace(pair, latest=latest).with_row(name=latest.name, ahead=True)
    elif name in sides.spellings:
        pair = pair.with_row(name=name)
    ahead = sides.merged != theirs.raw or pair.name != pair.row.name
    is_moved = renamed or before.path not in (None, theirs.path)
    return Plan(
        SyncStatus.MOVED if is_moved else _STATUS.get(verdict, SyncStatus.UNCHANGED),
        pair.with_texts(called=sides.spellings[0], sent=sides.sent).with_base(theirs).with_row(ahead=ahead),
        renamed,
        sides.merged,
        writes_text=verdict in _STATUS or is_renamed_in_git,
        is_theirs=sides.merged == theirs.raw,
        checks_file=bool(renamed) or not is_untouched,
        backdates=before.is_adopted and is_untouched and not ahead,
    )
