"""How far a turn has come. It is stored after each step, so that a restart goes on from there."""

from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from app.access.permissions import Trust
from app.access.resolver import Access
from app.chat.vocabulary import Message, Place
from app.model.transcript import Reply, ToolCall, ToolResult
from app.review.complaints import BUNDLED
from app.skills.edits import Draft
from app.skills.library import LoadedSkill
from app.skills.writer import Source
from app.work.job import Job
from skills_store.conflicts import conflict_in
from state.erasing import skill_mark


@dataclass(frozen=True, slots=True)
class Citation:
    scope: str
    revision: int | None
    changed_at: float | None


@dataclass(slots=True)
class Step:
    reply: Reply
    results: list[ToolResult]
    told: bool = False  # its text has been posted, above a card


class Progress(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    message: Message
    asked: str  # the message's key
    untrusted: bool = False
    attached: str | None = None  # the files and the `$name` skills that go to the model with the message
    steps: list[Step] = []
    read: dict[str, Citation] = {}
    holds: set[str] = set()  # the skills whose text is in here, by which a purge finds it
    seen: dict[str, str] = {}  # the digest of each text that the model knows whole
    made: set[str] = set()  # the digest of each call that changed a skill, or drafted a change
    drafts: dict[str, Draft] = {}
    warnings: dict[str, tuple[str, ...]] = {}
    refusals: dict[str, str] = {}  # by skill; a later success takes one back
    notes: dict[str, str] = {}  # for the footer, by what each is about
    outputs: list[str] = []  # of outside calls, until the model has told the thread of them
    held: str | None = None  # the call that waits for an approver
    held_about: str | None = None  # its tool's description
    change_expected: bool = False
    form: str | None = None  # to offer in place of the model: a skill's name, or empty for a new one
    input_tokens: int = 0
    output_tokens: int = 0
    answer: str | None = None
    outcome: str = "answered"

    @property
    def next_call(self) -> ToolCall | None:
        if not self.steps:
            return None
        last = self.steps[-1]
        return next(iter(last.reply.calls[len(last.results) :]), None)

    @property
    def position(self) -> str:
        return f"{len(self.steps)}.{len(self.steps[-1].results)}" if self.steps else "0"

    def add_result(self, call: ToolCall, text: str) -> None:
        self.steps[-1].results.append(ToolResult(call.id, call.name, text))

    def cite(self, name: str, opened: LoadedSkill) -> None:
        scope, head = opened.scope.key if opened.scope else BUNDLED, opened.head
        self.read[name] = Citation(scope, head.number if head else None, head.at if head else None)
        self.add_copy(scope, name)
        if conflict := conflict_in(opened.raw.decode(errors="replace")):
            self.notes[f"conflict in {name}"] = (
                f"⚠️ {name} has git's conflict markers at line {conflict.line}, so it holds two versions there. "
                "Check which is right before you follow it."
            )

    def add_copy(self, scope: str, name: str) -> None:
        self.holds.add(skill_mark(scope, name))

    def end(self, answer: str, outcome: str = "answered") -> None:
        self.answer, self.outcome = answer, outcome


@dataclass(frozen=True, slots=True)
class Turn:
    job: Job
    access: Access
    progress: Progress

    @property
    def message(self) -> Message:
        return self.progress.message

    @property
    def place(self) -> Place:
        return Place(self.message.channel, self.message.thread)

    @property
    def trust(self) -> Trust:
        if self.message.save_thread:
            return Trust.DRAFTED
        return Trust.UNTRUSTED if self.progress.untrusted else Trust.TRUSTED

    def source(self, step: str, reason: str | None) -> Source:
        return Source(self.access.actor.id, reason, claim=self.job.claim, step=step)

    async def save(self) -> None:
        await self.job.save(self.progress.model_dump_json())
