"""The model's revision of the sections that a finished run remarked on. It is only ever the text of a form."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import TypeAdapter
from sqlalchemy import Connection

from app.access.permissions import DeniedError
from app.chat.layout import Field
from app.chat.vocabulary import Place
from app.model import ContextTooLongError, ModelDownError, NoAnswerError
from app.model.model import Model
from app.model.transcript import Reply, TextMessage
from app.review import cards
from app.runs import revised
from app.runs.remarks import Remarks
from app.screens.editor import Editor
from app.work.intake import Intake
from app.work.job import Job, JobResult, finished, retrying
from skills_store.format.validation import new_findings
from skills_store.guard import MASK
from state.cleanup.erasure import skill_mark
from state.db.database import Database
from state.records import drafts, revisions, usage
from state.records.run_types import Run

_WAIT_S = 4  # after a click, before the form opens without it
_MOST_CHARS = 16_000
_UNUSABLE = "The model gave no usable draft"
_TOO_LONG = "This is too long for the model to draft"


@dataclass(frozen=True, slots=True)
class DraftRequest:
    run: str
    user: str
    kind: Literal["run_draft"] = "run_draft"


@dataclass(frozen=True, slots=True)
class RunDraft:
    """Its fields are a stored format."""

    base: str  # the digest of the skill that it revises
    holds: str  # that skill, by which a purge finds it
    texts: dict[str, str] = field(default_factory=dict)  # of the boxes that it changes, by their ids
    diff: str = ""
    warnings: tuple[str, ...] = ()
    why_not: str = ""  # if it has no texts


_STORED = TypeAdapter(RunDraft)


class _NoDraftError(Exception):
    """Its message says why, for the form."""


@dataclass(repr=False)
class Drafter:
    database: Database
    intake: Intake
    editor: Editor
    remarks: Remarks
    model: Model | None
    daily_tokens: int  # 0 for no limit

    async def ask_for(self, run: Run, user: str) -> None:
        """Stores the work in a lane of its own, and in its asker's share of the slots that wait for the model."""
        if self.model:
            await self.intake.add(_key(run), Place(run.channel, _key(run)), DraftRequest(run.id, user), user)

    async def is_done(self, run: Run) -> bool:
        return await finished(self.database, _key(run), _WAIT_S)

    async def draft(self, run: Run, base: str) -> RunDraft | None:
        """The run's draft, if it is of the skill with this digest."""
        stored = await self.database.read(drafts.get, _key(run))
        return draft if stored and (draft := _STORED.validate_json(stored)).base == base else None

    async def perform(self, job: Job, request: DraftRequest) -> JobResult | None:
        try:
            run, access, name = await self.remarks.open(request.run, request.user, job.place)
            skill = await self.editor.open(access, name)
        except DeniedError:  # the button says why
            return None
        if not (self.model and skill and (scope := skill.opened.scope)) or await self.draft(run, skill.base):
            return None
        boxes = [box for each in await self.remarks.sections(run, access, skill) for box in each.boxes]
        if not boxes:
            return None
        draft = RunDraft(skill.base, skill_mark(scope.key, skill.name))
        replies: list[Reply] = []
        try:
            reply = await self._ask(self.model, run, boxes, replies.append)
            draft = await asyncio.to_thread(_with_reply, draft, run, boxes, reply)
        except _NoDraftError as error:
            draft = replace(draft, why_not=str(error))

        def store(connection: Connection) -> None:
            revisions.lock(connection, scope.key)  # or a purge could miss it
            if revisions.history(connection, scope.key, skill.name):
                drafts.add(connection, job.key, _STORED.dump_json(draft).decode())

        await retrying(lambda: self.database.write(store))
        taken, given = sum(each.input_tokens for each in replies), sum(each.output_tokens for each in replies)
        return JobResult(usage=usage.Usage(job.key, usage.IGNORED, taken, given, {}, False, None) if replies else None)

    async def _ask(self, model: Model, run: Run, boxes: list[Field], received: Callable[[Reply], None]) -> Reply:
        if len(text := "\n\n".join(_texts(boxes))) > _MOST_CHARS:
            raise _NoDraftError(_TOO_LONG)
        if self.daily_tokens and await self.database.read(usage.is_used_up, self.daily_tokens):
            raise _NoDraftError("Today's token limit is used up")
        asked = TextMessage("user", await asyncio.to_thread(revised.request, run, text))
        try:
            return await model.reply(revised.INSTRUCTIONS, [asked], (), may_call=False, received=received)
        except ModelDownError as error:
            raise _NoDraftError("The model was not available") from error
        except ContextTooLongError as error:
            raise _NoDraftError(_TOO_LONG) from error
        except NoAnswerError as error:
            raise _NoDraftError(_UNUSABLE) from error


def _key(run: Run) -> str:
    return f"run-draft:{run.id}"


def _texts(boxes: list[Field]) -> list[str]:
    return [each.value.replace("\r\n", "\n") for each in boxes]


def _with_reply(draft: RunDraft, run: Run, boxes: list[Field], reply: Reply) -> RunDraft:
    before = _texts(boxes)
    after = revised.revised(before, reply.text, revised.values_of(run))
    if reply.cut_short or reply.capped or not after:
        raise _NoDraftError(_UNUSABLE)
    after = [old if new.split() == old.split() else new for old, new in zip(before, after, strict=True)]
    texts = {box.id: new for box, old, new in zip(boxes, before, after, strict=True) if new != old}
    if not texts:
        raise _NoDraftError("The model found nothing to change")
    old, new = "\n\n".join(before) + "\n", "\n\n".join(after) + "\n"
    problems = new_findings(new, old)
    # A credential in a reply is masked as it arrives.
    if new.count(MASK) > old.count(MASK) or any(each.level == "error" for each in problems):
        raise _NoDraftError("The guard refused the model's draft")
    diff = cards.shown_diff(old.encode(), new.encode(), ()).text
    return replace(draft, texts=texts, diff=diff, warnings=tuple(each.message for each in problems))
