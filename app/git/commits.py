"""Slack's change to one skill, as a commit on the branch's files."""

from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from app.git.branch import Branch
from app.git.pairs import Pair, PushedVersion
from app.git.program import GitError
from app.git.tracker import Tracker
from app.git.tree import EXECUTABLE, PLAIN, Entry
from app.imports.applier import RefusedError
from app.skills.ledger import GIT, NOT_PEOPLE
from skills_store.disk.file_store import FileStore
from skills_store.disk.supporting import from_json
from skills_store.format.document import FILE_NAME, MAX_FILE_BYTES
from skills_store.format.validation import validate
from skills_store.guard import mask
from skills_store.imports.candidates import is_skill_file
from skills_store.imports.discovery import would_be_found
from skills_store.imports.formats import ending_of, is_converted
from skills_store.imports.site_code import added_code
from skills_store.markdown.pictures import has_marks, with_pictures
from skills_store.printable import escaped
from state.records.revisions import Revision

NameOf = Callable[[str], str | None]  # a person's name in Slack, if it can be had


@dataclass(frozen=True, slots=True, eq=False)
class PlannedCommit:
    pair: Pair
    version: PushedVersion
    subject: str
    revisions: list[Revision]  # those that the branch lacks
    removed: set[str]
    written: dict[str, tuple[str, bytes | Path | Entry]]  # each with its mode

    @property
    def has_arrived(self) -> bool:
        last, new = self.pair.texts.sent[-1:], self.version
        return any(each.arrived and (each.path, each.blob) == (new.path, new.blob) for each in last)


def commit_for(branch: Branch, tracker: Tracker, pair: Pair, store: FileStore, secrets: Sequence[str]) -> PlannedCommit:
    """The commit that gives the branch Slack's side of the pair. Raises `RefusedError`."""
    row, name, file, files = pair.row, pair.name, pair.file, branch.tree.files
    if file and file.others and file.path.parent == branch.root and (name != row.name or not pair.live):
        raise RefusedError("Its folder is the whole of what is synced, so it can be renamed or deleted only in git.")
    beside = [*file.others, *file.left_behind] if file and file.path.parent != branch.root else []
    old = {(file.path.parent / each).as_posix(): each for each in beside} if file else {}
    since = max(row.agreed + 1, tracker.arrival(pair))  # what was said in another scope stays there
    revisions = [each for each in tracker.history(pair) if each.id >= since and (each.author != GIT or each.approver)]
    if (ours := tracker.ours(pair)) is None:
        brought = (path for path, each in old.items() if file and each in file.others)  # all that Undo could put back
        sent = PushedVersion(path=row.path or "", name=name)
        return PlannedCommit(pair, sent, f"Delete {name}", revisions, {sent.path, *brought}, {})
    if row.path and is_converted(row.path):
        raise RefusedError("Its file is not Markdown, so a change cannot go back. Make it in the file.")
    problems = validate(ours, name, max_chars=MAX_FILE_BYTES, secrets=secrets, imported=True, vouched=True)
    if error := next((each for each in problems if each.level == "error"), None):
        raise RefusedError(f"It is not pushed: {error}")
    path = path_for(pair, branch.root)
    if code := added_code(path, ours, pair.texts.ancestor):
        shown = " ".join(mask(code, secrets).split())[:60]
        raise RefusedError(f"It is not pushed, since the site's build could run “{shown}”. Make that change in git.")
    if path.as_posix() != row.path and not would_be_found(path, branch.root, branch.settings.exclude):
        raise RefusedError(f"It is not pushed, since sync would pass over {path}. Rename the skill.")
    last = files.get(row.path or "") if file else None
    raw, base = ours, pair.texts.base
    if has_marks(ours) and (blob := last.blob if last else base and base.blob):
        with suppress(GitError):  # a rewritten history may have lost it
            raw = with_pictures(ours, branch.git.read(blob))
    sent = PushedVersion(path=path.as_posix(), text=ours.decode(), blob=branch.blob_id(raw), name=name)
    subject = f"Add {name}" if not file else f"Update {name}" if name == row.name else f"Rename {row.name} to {name}"
    removed: set[str] = set()
    written: dict[str, tuple[str, bytes | Path | Entry]] = {sent.path: (last.mode if last else PLAIN, raw)}
    if file and sent.path != row.path:
        removed = {row.path or "", *old}
        written |= {(path.parent / each).as_posix(): (files[was].mode, files[was]) for was, each in old.items()}
    elif not file and is_skill_file(path):
        for each, stored in from_json(pair.live.files if pair.live else None).items():
            mode = EXECUTABLE if stored.executable else PLAIN
            if not branch.excludes(path.parent / each):
                written[(path.parent / each).as_posix()] = mode, store.path(stored.digest)
    return PlannedCommit(pair, sent, subject, revisions, removed, written)


def first_blocked(commits: Sequence[PlannedCommit], files: Set[str]) -> tuple[PlannedCommit, str] | None:
    """A commit whose new path would replace a file or make supporting files of other runbooks, with that place."""
    staying = set(files) - {path for commit in commits for path in commit.removed}
    for commit in commits:
        path, is_new = Path(commit.version.path), commit.version.path != commit.pair.row.path
        place = (path.parent if is_skill_file(path) and is_new else path).as_posix()
        is_added = commit.written and (is_new or not commit.pair.row.in_branch)
        if is_added and (place in staying or any(each.startswith(f"{place}/") for each in staying)):
            return commit, place
        staying.update(commit.written)
    return None


def message(commit: PlannedCommit, name_of: NameOf) -> str:
    def person(user: str) -> str:
        if known := NOT_PEOPLE.get(user):
            return known
        return f"{name} ({user})" if (name := name_of(user)) else user

    lines = []
    for each in commit.revisions:
        approved = f", approved by {person(each.approver)}" if each.approver else ""
        why = f": {each.reason}" if each.reason else "."
        lines.append(escaped(" ".join(f"- Asked by {person(each.author)}{approved}{why}".split())))
    return "\n".join([commit.subject, "", *(lines or ["- Changed in Slack."])])


def path_for(pair: Pair, root: Path) -> Path:
    """Where its file belongs, after any rename in Slack."""
    if pair.row.path is None:
        return root / pair.name / FILE_NAME
    path = Path(pair.row.path)
    if pair.name == pair.row.name:
        return path
    if is_skill_file(path):
        return (root if path.parent == root else path.parent.parent) / pair.name / path.name
    renamed = path.with_name(pair.name + ending_of(path))
    return path.parent / pair.name / FILE_NAME if is_skill_file(renamed) else renamed
