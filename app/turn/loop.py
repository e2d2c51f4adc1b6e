"""The model and its tools take turns until there is an answer. Each reply and each result is checkpointed."""

from dataclasses import replace

from app.catalog import Catalog
from app.library import Library, View
from app.model import ContextTooLongError, Model
from app.transcript import Reply, ToolCall, ToolSpec
from app.turn import prompt
from app.turn.history import Remark
from app.turn.outside_calls import OutsideCalls
from app.turn.progress import Progress, Step, Turn
from app.turn.skill_arguments import READ_SPECS, SPECS, TOOLS
from app.turn.skill_tools import SkillTools

MAX_STEPS = 12
CALLS_IN_A_REPLY = 25
THREAD_CHARS = (120_000, 24_000, 4_000, 0)  # the next is tried when the model says that it is too much

_READS = {spec.name for spec in READ_SPECS}
_TOO_LONG = (
    "This is too long for the model's context, even without the earlier messages. "
    "Please ask again with a shorter message, or read the skill with `{command} show`."
)
_OUT_OF_STEPS = f"I reached my limit of {MAX_STEPS} steps before I was done. Reply here to have me go on."


class Loop:
    def __init__(
        self, model: Model, library: Library, skills: SkillTools, outside: OutsideCalls, instructions: str, command: str
    ) -> None:
        self._model = model
        self._library = library
        self._skills = skills
        self._outside = outside
        self._instructions = instructions
        self._command = command

    async def run(self, turn: Turn, view: View, catalog: Catalog, history: list[Remark], asked: str) -> None:
        """Ends the turn's progress with an answer, or raises `ModelDownError`."""
        progress = turn.progress
        own = SPECS if turn.room.reads else READ_SPECS if view.skills else ()
        tools = (*own, *await self._outside.offer(turn))
        told = prompt.instructions(turn, self._instructions, catalog, reads=bool(own))
        budgets = list(THREAD_CHARS)
        while progress.answer is None:
            if call := progress.next_call:
                await self._call(turn, view, call, tools)
            elif reply := await self._ask(turn, told, tools, history, asked, budgets):
                _take(turn, reply)
            else:
                progress.end(_TOO_LONG.format(command=self._command), "too_long")
            # A read is instant and changes nothing, so it shares a checkpoint with the step before it.
            reads_next = (call := progress.next_call) is not None and call.name in _READS
            if progress.answer is None and not reads_next:
                await turn.save()

    async def _ask(
        self,
        turn: Turn,
        told: list[str],
        tools: tuple[ToolSpec, ...],
        history: list[Remark],
        asked: str,
        budgets: list[int],
    ) -> Reply | None:
        may_call, sent = len(turn.progress.steps) < MAX_STEPS - 1, None
        while budgets:
            entries, cut = prompt.transcript(turn, history, asked, budgets[0])
            if cut:
                turn.progress.notes["thread"] = "This thread is too long for the model, so part of it was left out."
            try:
                if entries != sent:
                    return await turn.job.unless_stopped(self._model.reply(told, entries, tools, may_call=may_call))
            except ContextTooLongError:
                sent = entries
            del budgets[0]
        return None

    async def _call(self, turn: Turn, view: View, call: ToolCall, tools: tuple[ToolSpec, ...]) -> None:
        progress, names = turn.progress, [tool.name for tool in tools]
        result: str | None
        if progress.steps[-1].reply.cut_short:
            result = (
                "Nothing was done: your reply hit the output limit, so its arguments may be cut. Send less at once."
            )
        elif len(progress.steps[-1].results) >= CALLS_IN_A_REPLY:
            result = f"Nothing was done: a reply can make {CALLS_IN_A_REPLY} calls. Make this one again."
        elif call.name in TOOLS and call.name in names:
            changed = bool(progress.warnings)  # by this turn, since its view was taken
            result = await self._skills.run(turn, call, await self._library.view(turn.room) if changed else view)
        elif turn.room.tools and call.name not in TOOLS:
            result = await self._outside.ask(turn, call)
        else:
            result = f"There is no tool named {call.name[:80]} here. The tools are: {', '.join(names) or 'none'}."
        if result is None:
            _pause(progress)
        else:
            progress.add_result(call, result)


def _pause(progress: Progress) -> None:
    step = progress.steps[-1]
    if not step.told:
        progress.outputs.clear()
    progress.end("" if step.told else step.reply.text, "held")
    step.told = True


def _take(turn: Turn, reply: Reply) -> None:
    progress = turn.progress
    progress.input_tokens += reply.input_tokens
    progress.output_tokens += reply.output_tokens
    if not reply.calls:
        if reply.text.strip():
            progress.outputs.clear()
        if reply.cut_short:
            progress.notes["cut"] = "The model reached its output limit, so this answer is cut short."
        progress.end(reply.text.strip() or "The model gave an empty answer. Please ask again.")
    elif len(progress.steps) >= MAX_STEPS - 1:
        progress.end("\n\n".join(filter(None, [reply.text.strip(), _OUT_OF_STEPS])), "step_limit")
    else:
        progress.steps.append(Step(replace(reply, text=reply.text.strip()), []))
