"""The buttons and the form that decide an approval, and the work that they store."""

from dataclasses import dataclass
from typing import Literal

from app.chat.actions import Action
from app.chat.layout import Field, Form, note
from app.chat.vocabulary import Click, Place, Submission
from app.work.intake import Intake, approval_lane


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


class OnApproval(Action):
    approval: str


class Approve(OnApproval, key="approve"): ...


class Reject(OnApproval, key="reject"):
    """A button that opens the form that asks why, if its kind of approval takes a reason."""


class Dismiss(OnApproval, key="dismiss"):
    """A button that rejects at once."""


class Withdraw(OnApproval, key="withdraw"): ...


class RejectForm(OnApproval, key="reject"):
    channel: str | None = None  # where Reject was clicked
    thread: str | None = None


def rejection_form(approval: str, place: Place | None) -> Form:
    reason = Field("reason", "Reason", hint="Its author gets all of it.", multiline=True, optional=True)
    action = RejectForm(approval, place.channel, place.thread) if place else RejectForm(approval)
    return Form("Reject", (note("It waits until you press Reject."), reason), "Reject", action)


@dataclass(repr=False)
class Decisions:
    intake: Intake

    async def decide(self, click: Click, button: OnApproval) -> None:
        approve, asks_first = isinstance(button, Approve), isinstance(button, Reject)
        await self._store(click.key, Decision(button.approval, click.user, click.place, approve, None, asks_first))

    async def withdraw(self, click: Click, button: Withdraw) -> None:
        await self._store(click.key, Withdrawal(button.approval, click.user, click.place))

    async def reject(self, submission: Submission, form: RejectForm) -> None:
        place = Place(form.channel, form.thread) if form.channel else None
        await self._store(submission.key, Decision(form.approval, submission.user, place, False, submission.reason))

    async def _store(self, key: str, work: Decision | Withdrawal) -> None:
        await self.intake.add(key, approval_lane(work.approval), work)
