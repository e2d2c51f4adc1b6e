"""The commands of a step that are the channel's declared tools, and how the run's card shows them."""

from dataclasses import dataclass

from app.access.permissions import DeniedError
from app.access.resolver import AccessResolver
from app.chat.actions import Action, Number
from app.chat.layout import Bold, Button, Code, Mono, Part, Span, line
from app.review import cards
from app.runs import lines
from app.runs.buttons import ShowStep
from app.screens.paging import LAST_PAGE
from app.settings.shells import PLAIN_WORD
from app.tools.calls import PreparedCall
from app.tools.toolbox import Toolbox
from skills_store.procedures.placeholders import filled
from state.db.database import Database
from state.records import approvals
from state.records.approval_kinds import CallEnding, Status, StepCall
from state.records.run_types import Run, id_from

MOST_COMMANDS = 3  # of one step
STEP_CHARS = 10_000  # a longer step may not be on the card whole, with its warnings
_ROWS, _ROW_CHARS = 8, 100  # of an output on the card
_ENDINGS = {
    CallEnding.SUCCEEDED: ("Succeeded", ""),
    CallEnding.FAILED: ("Did not succeed", ""),
    CallEnding.REFUSED: ("Did not run", ": it was stopped or came too late, or its step or the settings changed"),
    CallEnding.UNKNOWN: ("Outcome unknown", ": it was interrupted, so check whether it took effect"),
}


class RunStep(Action, key="run_call"):
    run: str
    step: Number
    command: str  # the mark of the one beside the button
    after: str = ""  # the latest call of it that the card showed, so that a second click makes no second call


def mark_of(call: PreparedCall | StepCall) -> str:
    return id_from(f"{call.tool} {call.shown}")


def runnable_text(run: Run, step: int) -> str:
    """The step with those of its values that cannot become two words or an option. Empty if none of it may run."""
    if not (run.is_open and step in run.open_steps) or len(text := run.steps[step - 1].text) > STEP_CHARS:
        return ""
    return filled(text, {key: value for key, value in run.values.items() if PLAIN_WORD.fullmatch(value)})


def basis_of(run: Run, step: int) -> str:
    """A mark of the step, which changes when the step is ticked, filled in anew or purged, or its run ends."""
    return id_from(runnable_text(run, step))


def latest(calls: list[StepCall], step: int, mark: str) -> StepCall | None:
    return next((each for each in reversed(calls) if (each.step, mark_of(each)) == (step, mark)), None)


def state_of(call: StepCall) -> tuple[Span, ...]:
    """Where a call stands, as a sentence."""
    if call.outcome:
        word, more = _ENDINGS[CallEnding(call.outcome)]
        return Bold(word), f"{more}."
    if call.status == Status.PENDING:
        return Bold("Waits for an approver"), ", in the thread."
    if call.is_under_way:
        return (Bold("Running…"),)
    return Bold("Did not run"), f": {call.status}", *((" by ", cards.who(call.decider)) if call.decider else ()), "."


@dataclass(repr=False)
class StepCommands:
    database: Database
    resolver: AccessResolver
    toolbox: Toolbox

    async def of(self, run: Run, step: int, tools: tuple[str, ...]) -> dict[str, PreparedCall]:
        """The calls that the step offers now, by their marks."""
        found = await self.toolbox.written_in(tools, runnable_text(run, step)) if tools else []
        return {mark_of(each): each for each in found[:MOST_COMMANDS]}

    async def parts(self, run: Run) -> list[Part]:
        """What goes under the current step: each command, with its button and its latest call."""
        step, parts = run.current or 0, []
        try:
            offered = await self.of(run, step, await self.resolver.tools_in(await self.resolver.channel(run.channel)))
        except DeniedError:  # the bot has been removed from the channel
            offered = {}
        calls = await self.database.read(approvals.calls_of_run, run.id) if offered else []
        for mark, call in offered.items():
            if last := latest(calls, step, mark):
                parts += [Code(call.shown), *_called(run, last, RunStep(run.id, step, mark, last.id))]
            else:
                when = ", once an approver agrees." if call.needs_approval else "."
                button = Button("Run step", RunStep(run.id, step, mark))
                parts += [Code(call.shown), line("I can run this with the tool ", Mono(call.tool), when, button=button)]
        return parts


def _called(run: Run, call: StepCall, again: RunStep) -> list[Part]:
    label = "Run step" if call.outcome in (None, CallEnding.REFUSED) else "Run again"
    asked = (" Asked by ", cards.who(call.author), f" at {lines.clock(run, call.at)}.")
    parts: list[Part] = [line(*state_of(call), *asked, button=None if call.is_under_way else Button(label, again))]
    if call.outcome != CallEnding.UNKNOWN and (output := run.event(call.id)) and output.text:
        rows = output.text.split("\n")
        ends = [*rows[: _ROWS // 2], "…", *rows[-_ROWS // 2 :]] if rows[_ROWS + 1 :] else rows
        parts.append(Code(shown := "\n".join(cards.shortened(each, _ROW_CHARS) for each in ends)))
        whole = Button("Whole output", ShowStep(run.id, call.step, LAST_PAGE))
        parts += [line("That is a part of its output.", button=whole)] if shown != output.text else []
    return parts
