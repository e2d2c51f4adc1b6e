"""The model's revision of the sections that a finished run remarked on. It is only ever the text of a form."""

import asyncio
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
from app.runs.access import RunAccess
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


@dataclass(repr=False)
class Drafter:
    database: Database
    intake: Intake
    access: RunAccess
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
            run, access = await self.access.open(request.run, request.user, job.place)
            skill = await self.editor.open(access, await self.remarks.skill_name(run, access))
        except DeniedError:  # the button says why
            return None
        if not (self.model and skill and (scope := skill.opened.scope)) or await self.draft(run, skill.base):
            return None
        if not (boxes := [box for each in await self.remarks.sections(run, access, skill) for box in each.boxes]):
            return None
        replies: list[Reply] = []
        draft = await self._drafted(
            self.model, run, boxes, RunDraft(skill.base, skill_mark(scope.key, skill.name)), replies
        )

        def store(connection: Connection) -> None:
            revisions.lock(connection, scope.key)  # or a purge could miss it
            if revisions.history(connection, scope.key, skill.name):
                drafts.add(connection, job.key, _STORED.dump_json(draft).decode())

        await retrying(lambda: self.database.write(store))
        taken, given = sum(each.input_tokens for each in replies), sum(each.output_tokens for each in replies)
        return JobResult(usage=usage.Usage(job.key, usage.IGNORED, taken, given, {}, False, None) if replies else None)

    async def _drafted(
        self, model: Model, run: Run, boxes: list[Field], empty: RunDraft, replies: list[Reply]
    ) -> RunDraft:
        if len(text := "\n\n".join(_texts(boxes))) > _MOST_CHARS:
            return replace(empty, why_not=_TOO_LONG)
        if self.daily_tokens and await self.database.read(usage.is_used_up, self.daily_tokens):
            return replace(empty, why_not="Today's token limit is used up")
        asked = TextMessage("user", await asyncio.to_thread(revised.request, run, text))
        try:
            reply = await model.reply(revised.INSTRUCTIONS, [asked], (), may_call=False, received=replies.append)
        except ModelDownError:
            return replace(empty, why_not="The model was not available")
        except ContextTooLongError:
            return replace(empty, why_not=_TOO_LONG)
        except NoAnswerError:
            return replace(empty, why_not=_UNUSABLE)
        return await asyncio.to_thread(_checked, run, boxes, reply, empty)


def _key(run: Run) -> str:
    return f"run-draft:{run.id}"


def _texts(boxes: list[Field]) -> list[str]:
    return [each.value.replace("\r\n", "\n") for each in boxes]


def _checked(run: Run, boxes: list[Field], reply: Reply, empty: RunDraft) -> RunDraft:
    before = _texts(boxes)
    if reply.cut_short or reply.capped or not (after := revised.revised(before, reply.text, revised.values_of(run))):
        return replace(empty, why_not=_UNUSABLE)
    if not (
        texts := {box.id: new for box, old, new in zip(boxes, before, after, strict=True) if new.split() != old.split()}
    ):
        return replace(empty, why_not="The model found nothing to change")
    old, new = (
        "\n\n".join(each) + "\n"
        for each in (before, [texts.get(box.id, it) for box, it in zip(boxes, before, strict=True)])
    )
    problems = new_findings(new, old)
    # A credential in a reply is masked as it arrives.
    if new.count(MASK) > old.count(MASK) or any(each.level == "error" for each in problems):
        return replace(empty, why_not="The guard refused the model's draft")
    diff = cards.shown_diff(old.encode(), new.encode(), ()).text
    return replace(empty, texts=texts, diff=diff, warnings=tuple(each.message for each in problems))
