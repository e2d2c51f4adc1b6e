"""Hands each click, form and piece of work to the feature that lists it."""

import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from app.access.resolver import AccessResolver
from app.chat.actions import HERE, InChannel, adapter_of
from app.chat.layout import Page, notice
from app.chat.vocabulary import Click, Submission
from app.feature import Feature, FieldErrors, OnOpen
from app.work.job import DONE, Job, JobResult
from app.work.kinds import kind_of, upgraded
from skills_store.guard.masking import masked
from state.db.database import Database
from state.records import inbox

T = TypeVar("T")

Erased = Callable[[Job], Awaitable[JobResult]]  # ends work whose message was deleted, and with it the name of its kind


class AfterAck(NamedTuple):
    """What is left to do for a click once it is acknowledged."""

    show: Callable[[], Awaitable[Page | None]]
    in_place: bool = False


class Dispatch:
    def __init__(
        self,
        features: Sequence[Feature],
        *,
        database: Database,
        resolver: AccessResolver,
        secrets: Sequence[str],
        erased: Erased,
    ) -> None:
        self._buttons = _table((it.action.key, it) for each in features for it in each.buttons)
        self._forms = _table((it.action.key, it) for each in features for it in each.forms)
        self._work = _table((kind_of(it.work), it) for each in features for it in each.work)
        self._database = database
        self._resolver = resolver
        self._secrets = secrets
        self._erased = erased

    async def click(self, click: Click) -> AfterAck | None:
        """Stores what the click changes. Gives None if nothing is to be shown."""
        if (button := self._buttons.get(click.action)) is None:
            return None
        action = button.action.parse(click.value)
        if action is None:
            return AfterAck(_not_ours)
        if isinstance(button, OnOpen):
            return AfterAck(partial(self._open, click, button, action))
        if button.store:
            await button.store(click, action)
        return AfterAck(partial(button.show, click, action), button.in_place) if button.show else None

    async def submit(self, submission: Submission) -> FieldErrors | None:
        form = self._forms.get(submission.action)
        action = form and form.action.parse(submission.value)
        reason = await masked(submission.typed.get("reason", "").strip(), self._secrets) or None
        errors = await form.store(replace(submission, reason=reason), action) if form and action else None
        # Sent again after a slow ack, a form finds its own change in the way. The two may overlap, so this comes last.
        is_stored = bool(errors) and await self._database.read(inbox.is_known, submission.key)
        return None if is_stored else errors

    async def perform(self, job: Job, *, give_up: bool) -> JobResult:
        if not job.claim.payload:
            return JobResult("failed") if give_up else await self._erased(job)
        stored = upgraded(json.loads(job.claim.payload))
        listed = self._work[stored["kind"]]
        step = listed.give_up if give_up else listed.perform
        result = await step(job, adapter_of(listed.work).validate_python(stored)) if step else None
        return result or JobResult("failed" if give_up else DONE)

    async def _open(self, click: Click, button: OnOpen[Any], action: InChannel) -> Page:
        here = click.place and click.place.channel
        channel = here if here and action.channel == HERE else action.channel
        access = await self._resolver.resolve_named(click.user, channel, vouched=channel == here)
        return await button.show(access, action)


async def _not_ours() -> Page:
    return notice("I do not know that button, so nothing was changed.")


def _table(entries: Iterable[tuple[str, T]]) -> dict[str, T]:
    table: dict[str, T] = {}
    for key, entry in entries:
        if table.setdefault(key, entry) is not entry:
            raise ValueError(f"{key!r} is listed twice.")
    return table
