"""The Wrong button under an answer, its form, and the complaint that the form stores."""

from dataclasses import dataclass
from typing import Literal

from app.access.resolver import Access, AccessResolver
from app.chat.actions import Action
from app.chat.layout import Checkbox, Choice, Field, Form, Page, Part, note, notice
from app.chat.vocabulary import Click, Place, Submission
from app.skills.library import BUNDLED
from app.work.intake import Intake
from app.work.job import finished
from skills_store.scopes import Scope
from state.db.database import Database
from state.records import usage

FORGOTTEN = "I no longer know which skills that answer came from, so no one was told."
_ALL = "all:"  # as a choice of skill
_RECORDED_S = 10  # what an answer came from is recorded just after it is posted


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


class Wrong(Action, key="wrong"):
    turn: str


class WrongForm(Action, key="wrong"):
    turn: str
    ts: str  # of the answer
    channel: str
    thread: str | None = None


def can_link(access: Access, scope: str) -> bool:
    """Whether all who hear of a flag on a skill of this scope can open an answer in this channel."""
    its_own = scope != BUNDLED and Scope.parse(scope).channel_id == access.channel_key
    return access.channel.kind == "channel" and (its_own or not access.channel.private)


@dataclass(repr=False)
class WrongForms:
    database: Database
    resolver: AccessResolver
    intake: Intake

    async def open(self, click: Click, button: Wrong) -> Page | None:
        if not (click.place and click.ts):
            return None
        access = await self.resolver.resolve(click.user, click.place.channel)
        await finished(self.database, button.turn, _RECORDED_S)
        if not (read := await self.database.read(usage.read_in, button.turn, access.channel_key)):
            return notice(FORGOTTEN)
        hint = "The skill's approvers and its owner get this, with your name."
        parts: list[Part] = [Field("reason", "What was wrong?", hint=hint, multiline=True, optional=True)]
        if len(read) > 1:
            options = ((_ALL, "I cannot tell"), *((it, it) for it in read))
            parts.append(Choice("skill", "In which skill?", options[:50], _ALL))
        if not all(can_link(access, scope) for scope in read.values()):
            parts.append(note("They cannot open this conversation, and see nothing of it unless you share it."))
            parts.append(Checkbox("question", "Your question", "Share it with them"))
            parts.append(Checkbox("answer", "My answer", "Share it with them"))
        return Form(
            "Wrong", tuple(parts), "Send", WrongForm(button.turn, click.ts, access.channel.id, click.place.thread)
        )

    async def submit(self, submission: Submission, form: WrongForm) -> None:
        typed, place = submission.typed, Place(form.channel, form.thread)
        skill = None if typed.get("skill", _ALL) == _ALL else typed["skill"]
        shared = bool(typed.get("question")), bool(typed.get("answer"))
        complaint = Complaint(form.turn, submission.user, place, form.ts, submission.reason, skill, *shared)
        # Not in the thread's lane, where a turn may be running.
        await self.intake.add(submission.key, Place(form.channel, f"wrong:{form.turn}"), complaint)
