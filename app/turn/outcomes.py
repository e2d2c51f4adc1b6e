"""What a turn works out: its answer, and what became of each skill that it tried to change."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Self

from pydantic import AliasChoices, Field

from app.review.calls import NeedsApproval
from app.skills.edits import Applied, HeldChange, Outcome, Refused


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    outcome: str = "answered"  # for the usage report and the metrics
    held: NeedsApproval | None = None
    form: str | None = None  # to offer in place of the model: a skill's name, or empty for a new one
    close: tuple[str, ...] = ()  # skills to offer on buttons
    gap: bool = False  # no skill was found, so one may need writing
    no_use: bool = False  # the model says that no skill fits, whatever it has read
    missed: str | None = None  # the question, if no skill answered it and one could
    close_sections: dict[str, tuple[str, str]] = field(default_factory=dict)  # the anchor and heading, for a long one
    only_points: bool = False  # it cites the thread's skill for the sake of Show, and gives none of it


QUIET = Answer("", "ignored")  # the message was not meant for the bot. Any text goes to its author alone
OFFERED = Answer("", "offered")  # a draft, which only its author has been told of
UNPOSTED = (QUIET.outcome, OFFERED.outcome)


@dataclass(frozen=True, slots=True)
class NoAnswer:
    """The model gave none."""

    why: str  # a sentence with no full stop
    stuck: bool = False  # it replied, but to no end, so what it read may be beside the point


@dataclass(frozen=True, slots=True)
class SkillOutcome:
    """All of a turn's edits to one skill. One that is refused leaves an earlier save or held change standing."""

    saved: bool = False
    warnings: tuple[str, ...] = ()  # of what was saved
    # Format 2 calls it "draft".
    held: Annotated[HeldChange | None, Field(validation_alias=AliasChoices("held", "draft"))] = None
    refusal: str | None = None  # of the last edit
    rule: str | None = None  # by which the last edit was refused
    was: str | None = None  # its name before this turn renamed it
    lost: bool = False  # it has just been deleted, and had been read only in part

    def after(self, edit: Outcome) -> Self:
        cleared = replace(self, refusal=None, rule=None)
        match edit:
            case Refused(reason, rule):
                return replace(self, refusal=reason, rule=rule)
            case Applied(revision, warnings):
                was = revision.from_name or self.was
                return replace(cleared, saved=True, warnings=(*self.warnings, *warnings), was=was, lost=False)
            case HeldChange():
                return replace(cleared, held=edit)
        return cleared
