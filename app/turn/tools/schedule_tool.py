"""`schedule_propose`. The model only posts a card, whose button carries the request. Its asker's click makes it."""

import time
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from app.access.permissions import DeniedError
from app.chat.actions import Action, adapter_of
from app.chat.layout import Bold, Button, Card, buttons, line, note, notice, width
from app.chat.vocabulary import Click, Message, Place
from app.model.transcript import ToolCall, ToolSpec
from app.review import cards
from app.schedules.keeper import Keeper, Wish
from app.schedules.news import described, local
from app.turn.history import History
from app.turn.progress import Turn
from app.work.job import GAVE_UP, Job
from app.work.outbox import Outbox
from state.records.posts import Post
from state.records.schedules import REQUESTS_LANE, Schedule

_TEXT = {"type": "string"}
_FIELDS = {
    "name": _TEXT,
    "when": _TEXT | {"description": "daily, weekdays, monday or monthly 1, then HH:MM, and a zone only if named."},
    "section": _TEXT,
    "check": {"type": "boolean", "description": "You follow it and report, in place of a checklist for people."},
    "look_for": _TEXT,
}
SCHEDULE_PROPOSE = ToolSpec(
    "schedule_propose",
    "Offer to run a skill on a schedule.",
    {"type": "object", "properties": _FIELDS, "required": ["name", "when"]},
)

_CARDS = 5  # in a turn
_VALID_S = 86_400
_VALUE_CHARS = 2000  # of a button
_RUN = "Each time, a run starts in this channel, for the skill's owner or else for you."
_CHECK = "Each time, I follow it with your rights and only tools that need no approval, and report in this channel."


class _Arguments(BaseModel):
    name: str
    when: str
    section: str | None = None
    check: bool | None = None
    look_for: str | None = None


class ConfirmSchedule(Action, key="schedule_confirm"):
    asker: str
    scope: str
    wish: Wish
    until: float

    @property
    def value(self) -> str:
        return adapter_of(ConfirmSchedule).dump_json(self).decode()

    @classmethod
    def parse(cls, value: str) -> Self | None:
        try:
            action: Self = adapter_of(cls).validate_json(value)
        except ValidationError:
            return None
        return action


@dataclass(frozen=True, slots=True)
class Confirmation:
    user: str
    card: Post
    button: ConfirmSchedule
    kind: Literal["schedule_confirmation"] = "schedule_confirmation"


@dataclass(repr=False)
class ScheduleTool:
    keeper: Keeper
    outbox: Outbox
    history: History

    def could_work(self, turn: Turn) -> bool:
        """Whether anyone here could make one. Who asks is left out of it, so that a thread's tools stay the same."""
        return bool(self.keeper.permissions.approvers(turn.access.channel_key))

    async def run(self, turn: Turn, call: ToolCall) -> str:
        try:
            return await self._propose(turn, _Arguments.model_validate_json(call.arguments))
        except ValidationError:
            return "Nothing was done: give `name` and `when` as strings, in a JSON object."
        except DeniedError as denial:
            turn.progress.notes["schedule"] = said = f"Not scheduled. {denial}"
            return await self.history.spelled(said)

    async def _propose(self, turn: Turn, asked: _Arguments) -> str:
        trigger, progress, now = turn.trigger, turn.progress, time.time()
        if not isinstance(trigger, Message):
            raise DeniedError("Only an approver can ask for a schedule, in a message.")
        name, _, anchor = asked.name.strip().removeprefix("$").partition("#")
        is_check = bool(asked.look_for) if asked.check is None else asked.check
        wish = Wish(name[:200], asked.when, (asked.section or anchor).strip("* "), is_check, asked.look_for or "")
        it = await self.keeper.draft(turn.access, wish, progress.asked, now)
        wish = Wish(it.name, it.times, it.section, it.is_check, it.look_for)
        # Past its first time, the card would no longer say what a click does.
        button = ConfirmSchedule(it.maker, it.scope, wish, min(it.due_at, now + _VALID_S))
        if wish not in progress.wishes:
            if len(progress.wishes) >= _CARDS or width(button.value) > _VALUE_CHARS:
                raise DeniedError(f"That is too much for one message, which can ask for {_CARDS} short schedules.")
            card = _card(it, button, turn.access.actor.name)
            await self.outbox.post(turn.job, f"schedule {progress.position}", turn.job.place, card)
            progress.wishes.append(wish)
        progress.notes.pop("schedule", None)
        return (
            f"Nothing is scheduled yet. A card above your answer shows this {'check' if is_check else 'run'} "
            f"({it.times}, first on {local(it, it.due_at)}). Tell them to press Confirm on it."
        )

    async def clicked(self, click: Click, button: ConfirmSchedule) -> None:
        if click.place and click.ts:
            work = Confirmation(click.user, Post(click.place.channel, click.place.thread, click.ts), button)
            await self.keeper.intake.add(click.key, Place(REQUESTS_LANE, click.place.channel), work)

    async def confirm(self, job: Job, click: Confirmation) -> None:
        card, button, at = click.card, click.button, job.claim.stored_at
        try:
            if click.user != button.asker:
                raise DeniedError("Only the person who asked for this schedule can confirm it.")
            if at >= button.until:
                raise DeniedError("This card is out of date, so nothing was changed. Please ask again.")
            access = await self.keeper.resolver.resolve(click.user, card.channel, fresh=True)
            access = next((access.preferring(scope) for scope in access.reads if scope.key == button.scope), access)
            made = await self.keeper.make(access, button.wish, f"confirm:{access.channel_key}:{card.ts}", at)
        except DeniedError as denial:
            return await self._tell(click, str(denial))
        said = line(Bold("Confirmed"), ": a ", *described(made), "." if made.stands else ". It has ended since.")
        return await self.outbox.update(card, Card("Schedule confirmed", (said,)))

    async def give_up(self, _: Job, click: Confirmation) -> None:
        await self._tell(click, GAVE_UP)

    async def _tell(self, click: Confirmation, text: str) -> None:
        await self.outbox.post_ephemeral(Place(click.card.channel, click.card.thread), click.user, notice(text))


def _card(it: Schedule, button: ConfirmSchedule, asker: str) -> Card:
    parts = (
        line(Bold("Not scheduled yet"), ": a ", *described(it), f". The first is on {local(it, it.due_at)}."),
        line((_CHECK if it.is_check else _RUN) + (it.look_for and f"\nIt looks for: {it.look_for}")),
        buttons(Button("Confirm", button, "primary")),
        note(f"Waits for {asker}. Expires {cards.when(button.until)}."),
    )
    return Card("A schedule to confirm", parts)
