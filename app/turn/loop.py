"""The model and its tools take turns until there is an answer. Each reply and each result is checkpointed."""

from functools import partial

from app.model import ContextTooLongError, Model, NoAnswerError
from app.model.replies import REPLY_CHARS, REPLY_HEADINGS
from app.model.transcript import Reply, ToolCall, ToolSpec
from app.skills.catalog import Catalog
from app.skills.library import Library, SkillView
from app.turn import prompt, repeats
from app.turn.history import HistoryMessage
from app.turn.progress import Progress, Step, Turn
from app.turn.skill_arguments import READ_SPECS, SPECS, TOOLS
from app.turn.skill_tools import SkillTools
from app.turn.tool_calls import ToolCalls

MAX_STEPS = 12
CALLS_IN_A_REPLY = 25
THREAD_CHARS = (120_000, 24_000, 4_000, 0)  # the next is tried when the model says that it is too much

_READS = {spec.name for spec in READ_SPECS}
_TOO_LONG = (
    "This is too long for the model's context, even without the earlier messages. "
    "Please ask again with a shorter message, or read the skill with `{command} show`."
)
_CAPPED = f"This answer is cut short: I post at most {REPLY_CHARS:,} characters or {REPLY_HEADINGS} headings."
_READ_IN_PART = (
    "The model's server seems to have read only part of what I sent, so it may have missed the question. "
    "An operator can raise its context length."
)


class Loop:
    def __init__(
        self, model: Model, library: Library, skills: SkillTools, outside: ToolCalls, instructions: str, command: str
    ) -> None:
        self._model = model
        self._library = library
        self._skills = skills
        self._tool_calls = outside
        self._instructions = instructions
        self._command = command

    async def run(
        self, turn: Turn, view: SkillView, catalog: Catalog, history: list[HistoryMessage], asked: str
    ) -> None:
        """Ends the turn's progress with an answer, or raises `ModelDownError` or `NoAnswerError`."""
        progress = turn.progress
        own = SPECS if turn.access.reads else READ_SPECS if view.skills else ()
        tools = (*own, *await self._tool_calls.offer(turn))
        told = prompt.instructions(turn, self._instructions, catalog, reads=bool(own))
        budgets, outside = list(THREAD_CHARS), {tool.name for tool in tools[len(own) :]}
        while progress.answer is None:
            if call := progress.next_call:
                await self._call(turn, view, call, tools)
            elif repeats.in_circles(progress.steps, outside):
                raise NoAnswerError("The model went in circles")
            elif reply := await self._ask(turn, told, tools, history, asked, budgets):
                _take(progress, reply)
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
        history: list[HistoryMessage],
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
                    count = partial(_count, turn.progress)
                    asking = self._model.reply(told, entries, tools, may_call=may_call, received=count)
                    return await turn.job.unless_stopped(asking)
            except ContextTooLongError:
                sent = entries
            del budgets[0]
        return None

    async def _call(self, turn: Turn, view: SkillView, call: ToolCall, tools: tuple[ToolSpec, ...]) -> None:
        progress = turn.progress
        if why_not := _over_a_limit(progress.steps[-1]) or repeats.not_again(progress, call):
            progress.add_result(call, why_not)
        elif (result := await self._result(turn, view, call, [tool.name for tool in tools])) is None:
            _pause(progress)
        else:
            progress.add_result(call, repeats.noted(progress, call, result))

    async def _result(self, turn: Turn, view: SkillView, call: ToolCall, names: list[str]) -> str | None:
        if call.name in TOOLS and call.name in names:
            changed = bool(turn.progress.warnings)  # by this turn, since its view was taken
            return await self._skills.run(turn, call, await self._library.view(turn.access) if changed else view)
        if turn.access.tools and call.name not in TOOLS:
            return await self._tool_calls.ask(turn, call)
        return f"There is no tool named {call.name[:80]} here. The tools are: {', '.join(names) or 'none'}."


def _over_a_limit(step: Step) -> str | None:
    if step.reply.cut_short:
        return "Nothing was done: your reply hit the output limit, so its arguments may be cut. Send less at once."
    if len(step.results) >= CALLS_IN_A_REPLY:
        return f"Nothing was done: a reply can make {CALLS_IN_A_REPLY} calls. Make this one again."
    return None


def _pause(progress: Progress) -> None:
    step = progress.steps[-1]
    if step.reply.text and not step.told:
        _say(progress, step.reply, "held")
    else:
        progress.end("", "held")
    step.told = True


def _count(progress: Progress, reply: Reply) -> None:
    progress.input_tokens += reply.input_tokens
    progress.output_tokens += reply.output_tokens
    if reply.read_in_part:
        progress.notes["context"] = _READ_IN_PART


def _take(progress: Progress, reply: Reply) -> None:
    if not reply.calls:
        _say(progress, reply, "answered")
    elif len(progress.steps) >= MAX_STEPS - 1:
        raise NoAnswerError(f"The model was not done within the limit of {MAX_STEPS} steps")
    else:
        progress.steps.append(Step(reply, []))


def _say(progress: Progress, reply: Reply, outcome: str) -> None:
    # The text tells of earlier outputs, but it was written before the reply's own calls ran.
    unseen = progress.steps[-1].results if reply.calls else []
    progress.outputs = [output for output in progress.outputs if any(output in each.text for each in unseen)]
    if reply.capped:
        progress.notes["cut"] = _CAPPED
    elif reply.cut_short:
        progress.notes["cut"] = "The model reached its output limit, so this answer is cut short."
    progress.end(reply.text, outcome)
