"""Slack's change to one skill, as a change to the branch's files."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from app.git.branch import Branch
from app.git.program import GitError
from app.git.records import Record, Sent
from app.git.results import RefusedError
from app.git.tree import EXECUTABLE, PLAIN, Entry
from app.skills.ledger import GIT, NOT_PEOPLE
from skills_store.disk.file_store import FileStore
from skills_store.disk.supporting import from_json
from skills_store.format.document import FILE_NAME, MAX_FILE_BYTES
from skills_store.format.validation import validate
from skills_store.imports.candidates import Candidate, is_converted, is_skill_file
from skills_store.imports.discovery import would_be_found
from skills_store.markdown.pictures import has_marks, with_pictures
from skills_store.printable import one_line
from state.records.revisions import Revision

NameOf = Callable[[str], str | None]  # a person's name in Slack, if it can be had


@dataclass(slots=True)
class Change:
    record: Record
    sent: Sent
    subject: str
    removed: set[str] = field(default_factory=set)
    written: dict[str, tuple[str, bytes | Path | Entry]] = field(default_factory=dict)  # each with its mode

    def revisions(self) -> list[Revision]:
        """Those that the branch lacks. What was said in another scope stays there."""
        since = max(self.record.row.agreed + 1, self.record.arrival())
        newer = [each for each in self.record.history() if each.id >= since]
        return [each for each in newer if each.author != GIT or each.approver]


def change_of(
    branch: Branch, record: Record, file: Candidate | None, store: FileStore, secrets: Sequence[str]
) -> Change:
    """Raises `RefusedError`."""
    row, name, files = record.row, record.name, branch.tree.files
    if file and file.others and file.path.parent == branch.root and (name != row.name or not record.live):
        raise RefusedError("Its folder is the whole of what is synced, so it can be renamed or deleted only in git.")
    beside = [*file.others, *file.left_behind] if file and file.path.parent != branch.root else []
    old = {(file.path.parent / each).as_posix(): each for each in beside} if file else {}
    if (ours := record.ours()) is None:
        brought = (path for path, each in old.items() if file and each in file.others)  # all that Undo could put back
        sent = Sent(path=row.path or "", text=None, blob=None, name=name)
        return Change(record, sent, f"Delete {name}", {sent.path, *brought})
    if row.path and is_converted(row.path):
        raise RefusedError("Its file is HTML, so a change cannot go back. Make it in the file.")
    problems = validate(ours, name, max_chars=MAX_FILE_BYTES, secrets=secrets, imported=True, vouched=True)
    if error := next((each for each in problems if each.level == "error"), None):
        raise RefusedError(f"It is not pushed: {error}")
    path = path_for(record, branch.root)
    if path.as_posix() != row.path and not would_be_found(path, branch.root, branch.settings.exclude):
        raise RefusedError(f"It is not pushed, since sync would pass over {path}. Rename the skill.")
    last = files.get(row.path or "") if file else None
    raw, base = ours, record.texts.base
    if has_marks(ours) and (blob := last.blob if last else base and base.blob):
        with suppress(GitError):  # a rewritten history may have lost it
            raw = with_pictures(ours, branch.git.read(blob))
    sent = Sent(path=path.as_posix(), text=ours.decode(), blob=branch.blob_id(raw), name=name)
    subject = f"Add {name}" if not file else f"Update {name}" if name == row.name else f"Rename {row.name} to {name}"
    change = Change(record, sent, subject, written={sent.path: (last.mode if last else PLAIN, raw)})
    if file and sent.path != row.path:
        change.removed = {row.path or "", *old}
        change.written |= {(path.parent / each).as_posix(): (files[was].mode, files[was]) for was, each in old.items()}
    elif not file and is_skill_file(path):
        for each, stored in from_json(record.live.files if record.live else None).items():
            mode = EXECUTABLE if stored.executable else PLAIN
            if not branch.excludes(path.parent / each):
                change.written[(path.parent / each).as_posix()] = mode, store.path(stored.digest)
    return change


def check_room(change: Change, staying: Collection[str]) -> None:
    """A new path must not replace a file, or make supporting files of other runbooks."""
    if change.sent.text is None or (change.sent.path == change.record.row.path and change.record.row.blob is not None):
        return
    path = Path(change.sent.path)
    place = (path.parent if is_skill_file(path) and change.sent.path != change.record.row.path else path).as_posix()
    if place in staying or any(each.startswith(f"{place}/") for each in staying):
        raise RefusedError(f"It is not pushed, since the repository already has {place}. Rename the skill.")


def message(change: Change, name_of: NameOf) -> str:
    def person(user: str) -> str:
        if known := NOT_PEOPLE.get(user):
            return known
        return f"{name} ({user})" if (name := name_of(user)) else user

    lines = []
    for each in change.revisions():
        approved = f", approved by {person(each.approver)}" if each.approver else ""
        why = f": {each.reason}" if each.reason else "."
        lines.append(one_line(" ".join(f"- Asked by {person(each.author)}{approved}{why}".split())))
    return "\n".join([change.subject, "", *(lines or ["- Changed in Slack."])])


def path_for(record: Record, root: Path) -> Path:
    if record.row.path is None:
        return root / record.name / FILE_NAME
    path = Path(record.row.path)
    if record.name == record.row.name:
        return path
    if is_skill_file(path):
        return (root if path.parent == root else path.parent.parent) / record.name / path.name
    renamed = path.with_name(record.name + path.suffix)
    return path.parent / record.name / FILE_NAME if is_skill_file(renamed) else renamed
