"""Changes that are asked for with no model: the buttons and slash verbs, and the work that they and forms store."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from app.access.permissions import Trust
from app.access.resolver import Access
from app.chat.actions import InChannel, Number, SkillName
from app.chat.layout import Button, Card, Mono, line
from app.chat.vocabulary import Click, Command, Place
from app.feature import Words
from app.skills.edits import Delete, Patch, Revise, Write
from app.work.intake import Intake


@dataclass(frozen=True, slots=True)
class Move:
    name: str
    to_name: str
    to_channel: str | None = None
    kind: Literal["move"] = "move"


@dataclass(frozen=True, slots=True)
class Revert:
    """A return to a revision, or with `undo` to the one before it."""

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


class OnRevision(InChannel):
    revision: Number


class Undo(OnRevision, key="undo"): ...


class Restore(OnRevision, key="restore"): ...


class Confirm(InChannel, key="confirm"):
    """The button Still correct."""

    name: SkillName


def still_correct_button(channel: str, name: str) -> Button:
    return Button("Still correct", Confirm(channel, name))


@dataclass(repr=False)
class Requests:
    """Stores requests. Each is checked when its turn comes."""

    intake: Intake

    async def store(self, key: str, request: Request) -> None:
        await self.intake.add(key, Place(request.place.channel, "requests"), request)

    async def revert(self, click: Click, button: OnRevision) -> None:
        change, place = Revert(button.revision, undo=isinstance(button, Undo)), click.place or Place(button.channel)
        await self.store(click.key, Request(click.user, place, change, Trust.CLICKED, from_view=not click.place))

    async def confirm(self, click: Click, button: Confirm) -> None:
        change, here = StillCorrect(button.name), click.place and click.place.channel == button.channel
        request = Request(click.user, Place(button.channel), change, Trust.CLICKED, from_view=not here)
        await self.store(click.key, request)

    async def delete(self, command: Command, words: Words) -> bool:
        return len(words) == 1 and await self._typed(command, Delete(words[0]))

    async def rename(self, command: Command, words: Words) -> bool:
        match words:
            case (name, new) | (name, "to", new):
                return await self._typed(command, Move(name, new))
        return False

    async def move(self, command: Command, words: Words) -> bool:
        match words:
            case (name, channel) | (name, "to", channel) if channel[1:].isupper() and channel[0] == "#":
                return await self._typed(command, Move(name, name, channel[1:]))
        return False

    async def _typed(self, command: Command, change: Delete | Move) -> bool:
        request = Request(command.user, Place(command.channel), change, Trust.TRUSTED)
        await self.store(f"command:{command.user}:{command.id}", request)
        return True


async def unknown_channel(_: Access, words: Words) -> Card | None:
    """The answer to a move whose channel is only text. For one that it knows, Slack sends the id."""
    if not words[-1].startswith("#"):
        return None
    how = "Choose it from the list that Slack offers as you type. Nothing was moved."
    return Card("Move", (line("I know of no channel ", Mono(words[-1][:80]), f". {how}"),))
