"""How far a turn has come. It is stored after each step, so its names and fields are a stored format."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.access.permissions import Trust
from app.access.resolver import Access
from app.model.transcript import Reply, ToolCall, ToolResult
from app.schedules.keeper import Wish
from app.skills.citations import Citation
from app.skills.edits import HeldChange, Outcome
from app.skills.library import LoadedSkill
from app.turn.outcomes import Answer, SkillOutcome
from app.turn.runnable import Runnable
from app.turn.triggers import Check, SaveThread, Trigger
from app.work.job import Job
from skills_store.markdown.outline import Section
from state.cleanup.erasure import skill_mark


@dataclass(slots=True)
class Step:
    reply: Reply
    results: list[ToolResult]
    told: bool = False  # its text has been dealt with, above a card
    repeats: int = 0  # how many of its results were nothing new
    waited_at: int = 0  # which of its calls last waited for approval


class Progress(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    message: Trigger
    asked: str  # the key of the work that started the turn
    untrusted: bool = False
    attached: str | None = None  # the files and the `$name` skills that go to the model with the message
    steps: list[Step] = Field(default_factory=list)
    read: dict[str, Citation] = Field(default_factory=dict)
    also_read: dict[str, str] = Field(default_factory=dict)  # what else it was given, as the small print names each
    links: dict[str, str] = Field(default_factory=dict)  # the skill that each target leads to, or nothing if two differ
    holds: set[str] = Field(default_factory=set)  # the skills whose text is in here, by which a purge finds it
    scopes: set[str] = Field(default_factory=set)  # that it could read, at any time
    seen: dict[str, str] = Field(default_factory=dict)  # the digest of each text that the model knows whole
    read_in_part: set[str] = Field(default_factory=set)  # the skills of which it has had only an outline or sections
    made: set[str] = Field(default_factory=set)  # the digest of each call that changed a skill, or whose change is held
    results: dict[str, str] = Field(default_factory=dict)  # by each call's digest, that of its latest result
    outcomes: dict[str, SkillOutcome] = Field(default_factory=dict)
    notes: dict[str, str] = Field(default_factory=dict)  # for the footer, by what each is about
    cautions: dict[str, list[str]] = Field(default_factory=dict)  # of each skill that was read
    outputs: list[str] = Field(default_factory=list)  # of tools, until the model has told the thread of them
    input_tokens: int = 0
    output_tokens: int = 0
    runnable: dict[str, Runnable | None] = Field(default_factory=dict)  # of each skill whose text was given
    started: str = ""  # the label of the run that it started
    wishes: list[Wish] = Field(default_factory=list)  # the schedules that it has posted a card for
    answer: Answer | None = None  # kept so that a restart posts it, and does not work it out again

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """The checkpoint in today's shape. Format 1 has the outcomes in three tables, and a flat answer."""
        if "drafts" not in stored:
            return stored
        outcomes: dict[str, dict[str, object]] = defaultdict(dict)
        for field, table in (("held", "drafts"), ("warnings", "warnings"), ("refusal", "refusals")):
            for name, value in stored[table].items():
                outcomes[name] |= {field: value, "saved": name in stored["warnings"]}
        held = stored["held"] and {"shown": stored["held"], "description": stored.get("held_about")}
        answer = None if stored["answer"] is None else stored | {"text": stored["answer"], "held": held}
        return stored | {"outcomes": outcomes, "answer": answer}

    @property
    def next_call(self) -> ToolCall | None:
        if not self.steps:
            return None
        last = self.steps[-1]
        return next(iter(last.reply.calls[len(last.results) :]), None)

    @property
    def position(self) -> str:
        return f"{len(self.steps)}.{len(self.steps[-1].results)}" if self.steps else "0"

    @property
    def saved_a_skill(self) -> bool:
        return any(each.saved for each in self.outcomes.values())

    @property
    def held_changes(self) -> dict[str, HeldChange]:
        return {name: each.held for name, each in self.outcomes.items() if each.held}

    @property
    def refusals(self) -> dict[str, str]:
        return {name: each.refusal for name, each in self.outcomes.items() if each.refusal}

    def add_outcome(self, name: str, outcome: Outcome) -> None:
        self.outcomes[name[:64]] = self.outcomes.get(name[:64], SkillOutcome()).after(outcome)

    def add_result(self, call: ToolCall, text: str) -> None:
        self.steps[-1].results.append(ToolResult(call.id, call.name, text))

    def add_copy(self, scope: str, name: str) -> None:
        self.holds.add(skill_mark(scope, name))

    def add_reading(self, name: str, digest: str, *, is_whole: bool) -> None:
        """Notes which text of a skill the model has read. A part of one that it knows whole takes nothing away."""
        if is_whole or self.seen.get(name) == digest:
            self.seen[name] = digest
            self.read_in_part.discard(name)
        else:
            self.seen.pop(name, None)
            self.read_in_part.add(name)

    def forget(self, name: str) -> None:
        self.seen.pop(name, None)
        self.read_in_part.discard(name)

    def cite(
        self, name: str, opened: LoadedSkill, links: Mapping[str, str] | None = None, section: Section | None = None
    ) -> None:
        self.read[name] = opened.citation(section)
        self.add_copy(self.read[name].scope, name)
        for target, skill in (links or {}).items():
            self.links[target] = skill if self.links.get(target, skill) == skill else ""
        self.cautions[name] = list(opened.warnings(name))

    def paused(self) -> str:
        """The turn as it resumes once its call has run. What has been reported or counted by now is left out."""
        seen = {name: digest for name, digest in self.seen.items() if name not in self.held_changes}
        reported = {"outcomes", "notes", "outputs", "input_tokens", "output_tokens", "answer"}
        return self.model_copy(update={"seen": seen}).model_dump_json(exclude=reported)


def loaded(checkpoint: str | None) -> Progress | None:
    return Progress.model_validate_json(checkpoint) if checkpoint else None


@dataclass(frozen=True, slots=True)
class Turn:
    job: Job
    access: Access
    progress: Progress

    @property
    def trigger(self) -> Trigger:
        return self.progress.message

    @property
    def is_check(self) -> bool:
        """Whether no one is there, so that it may neither change anything of ours nor wait for approval."""
        return isinstance(self.trigger, Check)

    @property
    def trust(self) -> Trust:
        if isinstance(self.trigger, SaveThread):
            return Trust.DRAFTED
        return Trust.UNTRUSTED if self.progress.untrusted else Trust.TRUSTED

    async def save(self, *, flush: bool = True) -> None:
        await self.job.save(self.progress.model_dump_json(), flush=flush)
