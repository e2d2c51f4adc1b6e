"""What starts a turn. These are kinds of work, and checkpoints hold them too, so they are a stored format."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from app.chat.vocabulary import Message
from app.work.kinds import upgraded


@dataclass(frozen=True, slots=True)
class Clicked:
    """A turn that starts with a click on the message at `ts`."""

    runs_tools: ClassVar[bool] = False
    trusted: ClassVar[bool] = True

    channel: str
    ts: str
    thread: str
    author: str


@dataclass(frozen=True, slots=True)
class SaveThread(Clicked):
    """The shortcut "Save as a skill"."""

    kind: Literal["save_thread"] = "save_thread"


@dataclass(frozen=True, slots=True)
class ChosenSkill(Clicked):
    """A skill that a post of ours offered."""

    name: str
    scope: str | None = None  # if several have a skill of that name
    section: str = ""  # an anchor
    kind: Literal["chosen_skill"] = "chosen_skill"


@dataclass(frozen=True, slots=True)
class Investigation(Clicked):
    """Investigate, on an alert's card."""

    runs_tools = True
    trusted = False  # its subject is an alert's text

    names: tuple[str, ...]  # of the card's runbooks
    kind: Literal["investigation"] = "investigation"


@dataclass(frozen=True, slots=True)
class Check(Clicked):
    """A schedule's check, with its maker as `author`. No message starts it, so `ts` and `thread` are empty."""

    runs_tools = True
    trusted = False  # no one is there to see what it reads

    kind: Literal["check"] = "check"


Trigger = Annotated[
    Message | SaveThread | ChosenSkill | Investigation | Check, Field(discriminator="kind"), BeforeValidator(upgraded)
]
