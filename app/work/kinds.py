"""The kinds of work that the inbox holds. Their names and fields are a stored format."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter

from app.access.permissions import Trust
from app.chat.vocabulary import ChosenSkill, Click, Investigation, Message, Place, SaveThread
from app.skills.edits import Delete, Patch, Revise, Write


@dataclass(frozen=True, slots=True)
class Move:
    name: str
    to_name: str
    to_channel: str | None = None
    kind: Literal["move"] = "move"


@dataclass(frozen=True, slots=True)
class Revert:
    """Goes back to a revision, or with `undo` to the one before it."""

    revision: int
    undo: bool
    kind: Literal["revert"] = "revert"


@dataclass(frozen=True, slots=True)
class StillCorrect:
    """A click on Still correct."""

    name: str
    kind: Literal["confirm"] = "confirm"


@dataclass(frozen=True, slots=True)
class Request:
    """A change asked for with no model: by a form, a command or a button."""

    user: str
    place: Place
    change: Annotated[Write | Revise | Patch | Delete | Move | Revert | StillCorrect, Field(discriminator="kind")]
    trust: Trust
    reason: str | None = None
    from_view: bool = False  # so Slack does not vouch that they can see the channel
    draft: str | None = None  # the work that drafted it from a thread, whose erasure reaches its proposal
    kind: Literal["request"] = "request"


@dataclass(frozen=True, slots=True)
class Decision:
    approval: str
    user: str
    place: Place | None
    approve: bool
    reason: str | None = None
    asks_first: bool = False  # a click on Reject, which only opens the form that rejects
    kind: Literal["decision"] = "decision"


@dataclass(frozen=True, slots=True)
class Withdrawal:
    approval: str
    user: str
    place: Place | None
    kind: Literal["withdrawal"] = "withdrawal"


@dataclass(frozen=True, slots=True)
class Settled:
    """A proposal or call no longer waits, and its cards and thread are to say so."""

    approval: str
    kind: Literal["settled"] = "settled"


@dataclass(frozen=True, slots=True)
class ApprovedCall:
    approval: str
    kind: Literal["call"] = "call"


@dataclass(frozen=True, slots=True)
class Complaint:
    turn: str
    user: str
    place: Place
    ts: str
    reason: str | None = None
    skill: str | None = None  # none for all that the answer came from
    with_question: bool = False
    with_answer: bool = False
    kind: Literal["complaint"] = "complaint"


@dataclass(frozen=True, slots=True)
class Digest:
    channel: str
    kind: Literal["digest"] = "digest"


@dataclass(frozen=True, slots=True)
class Invitation:
    channel: str
    inviter: str
    kind: Literal["invitation"] = "invitation"


@dataclass(frozen=True, slots=True)
class Alert:
    """A listed bot's post that says that something is firing."""

    channel: str
    thread: str
    author: str
    text: str
    shared: bool
    kind: Literal["alert"] = "alert"


@dataclass(frozen=True, slots=True)
class SyncNote:
    """A round with git has changed skills, whose revisions have `batch` as their work, or has met new problems."""

    remote: str
    scope: str
    batch: str
    problems: tuple[str, ...]
    more_problems: int
    kind: Literal["sync_note"] = "sync_note"


@dataclass(frozen=True, slots=True)
class NewConflict:
    approval: str
    kind: Literal["conflict"] = "conflict"


@dataclass(frozen=True, slots=True)
class NewProposal:
    """It is stored, and has no card yet."""

    approval: str
    shown_to: str
    kind: Literal["proposal"] = "proposal"


def click_key(click: Click) -> str:
    """Of the work that a click on a button stores."""
    return f"click:{click.user}:{click.id}"


def _upgraded(stored: Any) -> Any:
    """What the first release stored, in today's terms."""
    match stored:
        case {"kind": "message", "save_thread": True}:
            return stored | {"kind": "save_thread"}
        case {"kind": "request", "change": {"kind": change}}:
            return {"trust": Trust.CLICKED if change == "revert" else Trust.TRUSTED} | stored
        case {"kind": "reason", "text": text}:  # it rejected at the click, and asked why afterwards
            return stored | {"kind": "decision", "place": None, "approve": False, "reason": text}
    return stored


# What starts a turn. An `ApprovedCall` resumes one.
Start = Message | SaveThread | ChosenSkill | Investigation
Trigger = Annotated[Start, Field(discriminator="kind"), BeforeValidator(_upgraded)]
News = SyncNote | NewConflict | NewProposal | Digest
Work = Start | Alert | ApprovedCall | Request | Decision | Withdrawal | Settled | Complaint | Invitation | News
WORK: TypeAdapter[Work] = TypeAdapter(Annotated[Work, Field(discriminator="kind"), BeforeValidator(_upgraded)])


def encode(work: Work) -> str:
    return WORK.dump_json(work).decode()
