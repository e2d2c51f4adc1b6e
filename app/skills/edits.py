"""The changes that can be asked for, and how each can end."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal

from skills_store.disk.supporting import Files
from skills_store.format import edits
from skills_store.format.document import decode, digest, parse
from skills_store.format.form_edits import Passage, from_form, with_description, with_passages
from skills_store.format.kept_metadata import with_metadata_of
from skills_store.format.metadata import FINDS, value_in, with_metadata
from skills_store.guard import mask
from skills_store.guard.allowlist import concealed, revealed
from skills_store.problems import Problem, UnusableError
from skills_store.search.finds import pattern, written_in
from state.records.revisions import Revision

ANY = "any"  # as a base: whatever is there now
DROP = "!"  # before a line of `finds` that is to go


class Wait(StrEnum):
    """Why a change waits for a click."""

    NO_APPROVER = auto()  # its author is none
    ELSEWHERE = auto()  # the skill is another scope's
    UNTRUSTED = auto()
    ALWAYS = auto()  # the setting `confirm`
    DRAFTED = auto()


@dataclass(frozen=True, slots=True)
class Write:
    name: str
    description: str
    content: str
    base: str | None  # the digest of the text that its author read; none for a new skill
    typed: bool = False  # by people, so `content` is never read as a file with a header of its own
    metadata: dict[str, str] = field(default_factory=dict)  # as a form has them, changed or not
    more_finds: tuple[str, ...] = ()  # as in `Patch`
    kind: Literal["write"] = "write"


@dataclass(frozen=True, slots=True)
class Revise:
    """A form's change to some parts of a skill."""

    name: str
    base: str
    description: str | None = None
    passages: tuple[Passage, ...] = ()
    metadata: dict[str, str] = field(default_factory=dict)
    more_finds: str = ""
    from_run: bool = False  # a finished run offered it
    kind: Literal["revise"] = "revise"


@dataclass(frozen=True, slots=True)
class Patch:
    name: str
    old_text: str
    new_text: str
    replace_all: bool = False
    metadata: dict[str, str] = field(default_factory=dict)
    more_finds: tuple[str, ...] = ()  # lines to add, or after `DROP` to remove
    kind: Literal["patch"] = "patch"

    @property
    def leaves_text(self) -> bool:
        return bool(self.metadata or self.more_finds) and not (self.old_text or self.new_text)

    @property
    def only_ties(self) -> bool:
        """Whether it does no more than add lines to `finds`."""
        return self.leaves_text and not (self.metadata or any(each.startswith(DROP) for each in self.more_finds))


@dataclass(frozen=True, slots=True)
class Delete:
    name: str
    kind: Literal["delete"] = "delete"


@dataclass(frozen=True, slots=True)
class Put:
    """Exact bytes, or with none a deletion: an import, an upload, an approved proposal or an old revision."""

    name: str
    raw: bytes | None
    base: str | None
    restores: bool = False
    skill: int | None = None  # whose old text it restores
    files: Files | None = None  # from import or sync; with none, the skill keeps those that it has
    given: bytes | None = None  # the file as it came, whose lines a problem names


Edit = Write | Revise | Patch | Delete | Put


@dataclass(frozen=True, slots=True)
class Rename:
    name: str
    new_name: str


@dataclass(frozen=True, slots=True)
class Applied:
    revision: Revision
    effects: tuple[str, ...] = ()  # on other skills and alerts, and this one's cautions
    problems: tuple[Problem, ...] = ()  # of its text

    __match_args__ = ("revision", "warnings")

    @property
    def warnings(self) -> tuple[str, ...]:
        return (*self.effects, *map(str, self.problems))


@dataclass(frozen=True, slots=True)
class HeldChange:
    """A change that is valid, and is to wait for a click."""

    scope: str
    name: str
    before: bytes | None
    after: bytes | None
    warnings: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    restores: bool = False
    shown_to: Literal["thread", "approvers", "scope"] = "thread"  # where its card goes
    skill: int | None = None
    new_name: str | None = None  # it is to be renamed too; `after` has the name of today
    why: Wait | None = None

    @property
    def is_change(self) -> bool:
        """Whether anything is left of it, since later edits may have taken the earlier ones back."""
        return self.before != self.after or self.new_name is not None


@dataclass(frozen=True, slots=True)
class Unchanged:
    pass


@dataclass(frozen=True, slots=True)
class Refused:
    reason: str
    rule: str
    reworded: str | None = None  # for a form, where the reason speaks of the model's tools

    @classmethod
    def of(cls, error: UnusableError) -> "Refused":
        reworded = None
        match error:
            case edits.PatchError():
                reworded = error.worded("The text to find", "tick Replace all")
            case StaleError():
                reworded = f"{error.fault} Copy what you typed, and open it again."
        return cls(str(error), error.problem.rule, reworded)

    @property
    def in_form_words(self) -> str:
        return self.reworded or self.reason


class StaleError(UnusableError):
    """The skill is not the text that the edit was made from."""

    def __init__(self, name: str) -> None:
        self.fault = f"{name} has changed since it was read."
        super().__init__("stale", f"{self.fault} Read it again, and redo the change.")


WriteOutcome = Applied | Unchanged | Refused
Outcome = WriteOutcome | HeldChange


def digest_of(raw: bytes | None) -> str | None:
    return None if raw is None else digest(raw)


def action_of(before: bytes | None, after: bytes | None, *, restores: bool) -> str:
    if after is None:
        return "delete"
    return "restore" if restores else "create" if before is None else "update"


def resolve(edit: Edit, current: bytes | None) -> bytes | None:
    """The file as the edit would leave it."""
    match edit:
        case Write() | Revise() | Put() if edit.base not in (ANY, digest_of(current)):
            if edit.base is None:
                raise UnusableError("exists", f"{edit.name} already exists. Read it first, or choose another name.")
            raise StaleError(edit.name)
        case Write(typed=True):
            raw = from_form(edit.name, edit.description, edit.content, current)
            return _with_typed_metadata(raw, edit.name, edit.metadata)
        case Write():
            raw = with_metadata_of(current, edits.compose(edit.name, edit.description, edit.content, current))
            return _with_given_metadata(raw, edit)
        case Put():
            return edit.raw
        case _ if current is None:
            raise UnusableError("missing", f"There is no skill named {edit.name}.")
        case Patch(leaves_text=True):
            return _with_given_metadata(current, edit)
        case Patch():
            raw = edits.patch(current, edit.old_text, edit.new_text, replace_all=edit.replace_all)
            return _with_given_metadata(raw, edit)
        case Revise():
            raw = with_passages(current, edit.passages) if edit.passages else current
            # A description that is only the text's first words follows the text, unless it was changed too.
            if edit.description is not None and edit.description.split() != parse(decode(current)).description.split():
                raw = with_description(edit.name, edit.description, raw)
            return _with_typed_metadata(raw, edit.name, edit.metadata, edit.more_finds)
        case Delete():
            return None


def resolve_as_shown(edit: Edit, current: bytes | None) -> bytes | None:
    """The file as the edit would leave it, for an author who got the allowlisted values masked."""
    text = (current or b"").decode(errors="surrogateescape")
    shown = concealed(text)
    # Only a patch that quotes a value is tried on the values, so that no hint or changed label gives one away.
    if current and isinstance(edit, Patch) and (edit.old_text in shown or edit.old_text not in text):
        current = shown.encode(errors="surrogateescape")
    after = resolve(edit, current)
    return after and revealed(after.decode(errors="surrogateescape"), text).encode(errors="surrogateescape")


def _with_given_metadata(raw: bytes, edit: Write | Patch) -> bytes:
    """The file with the metadata that the edit sets, and with the `finds` that it had unless the edit drops them."""
    if not (edit.metadata or edit.more_finds):
        return raw
    had = written_in(parse(decode(raw)).fields)
    dropped = {pattern(each) for each in edit.more_finds if each.startswith(DROP)}
    if not dropped <= set(map(pattern, had)):
        lines = mask("; ".join(had))[:1000] or "none"
        raise UnusableError(FINDS, f"A line to remove is not in finds. Its lines are: {lines}.")
    kept = [each for each in had if pattern(each) not in dropped]
    known = set(map(pattern, kept))
    kept += [each for each in edit.more_finds if not each.startswith(DROP) and pattern(each) not in known]
    return _with_typed_metadata(raw, edit.name, edit.metadata | {FINDS: "\n".join(kept)})


def _with_typed_metadata(raw: bytes, name: str, typed: dict[str, str], more_finds: str = "") -> bytes:
    """The file with the metadata that was typed. A value that is the same keeps its bytes."""
    fields = parse(decode(raw)).fields
    values = {key: " ".join(text.split()) for key, text in typed.items() if key != FINDS}
    changed = {key: value for key, value in values.items() if value != " ".join(value_in(fields, key).split())}
    had = written_in(fields)
    lines = [*(typed[FINDS].splitlines() if FINDS in typed else had), *more_finds.splitlines()]
    wanted = dict.fromkeys(filter(None, map(str.strip, lines)))
    if list(wanted) != list(dict.fromkeys(had)):
        changed[FINDS] = "".join(f"{line}\n" for line in wanted)
    return with_metadata(raw, name, changed)
