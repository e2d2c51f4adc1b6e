"""The model and its tools take turns until there is an answer. Each reply and each result is checkpointed.

The loop is ours, and pydantic-ai makes only single requests, because a checkpoint must resume in later releases.
"""

from dataclasses import dataclass, field, replace
from functools import partial

from app.access.resolver import AccessResolver
from app.chat.vocabulary import File
from app.model import ContextTooLongError, Flaw, ModelDownError, NoAnswerError
from app.model.model import Model
from app.model.replies import REPLY_CHARS, REPLY_HEADINGS
from app.model.transcript import Reply, ToolCall, ToolSpec
from app.review.calls import NeedsApproval
from app.settings import Settings
from app.skills.view import SkillView
from app.turn import prompt, remarks
from app.turn.attachments import OWN_FILES, THREAD_FILES, Attachments
from app.turn.context import Context
from app.turn.history import Question
from app.turn.lost_rights import check_rights
from app.turn.outcomes import QUIET, Answer, NoAnswer
from app.turn.pictures import Pictures
from app.turn.progress import Progress, Step, Turn
from app.turn.tools import repeats
from app.turn.tools.channel_read import CHANNEL_READ, ChannelReader
from app.turn.tools.run_tools import RUN_SPECS, RunTools
from app.turn.tools.schedule_tool import SCHEDULE_PROPOSE, ScheduleTool
from app.turn.tools.skill_arguments import CHANGES, READ_SPECS, SPECS, TOOLS
from app.turn.tools.skill_tools import SkillTools
from app.turn.tools.tool_calls import ToolCalls
from app.turn.transcript import thread_for_model
from state.db.database import Database
from state.records import usage

MAX_STEPS = 12
CALLS_IN_A_REPLY = 25
THREAD_CHARS = (120_000, 24_000, 4_000, 0)  # the next is tried when the model says that it is too much

_TOO_LONG = (
    "This is too long for the model's context, even without the earlier messages. "
    "Please ask again with a shorter message, or read the skill with `{command} show`."
)
_CAPPED = f"This answer is cut short: I post at most {REPLY_CHARS:,} characters or {REPLY_HEADINGS} headings."
_READ_IN_PART = (
    "The model's server seems to have read only part of what I sent, so it may have missed the question. "
    "An operator can raise its context length."
)


@dataclass(frozen=True, slots=True)
class _Prompt:
    """What goes to the model at every step, ahead of the steps so far."""

    instructions: str
    question: Question
    after_thread: str
    tools: tuple[ToolSpec, ...]
    pictures: Pictures
    budgets: list[int] = field(default_factory=lambda: list(THREAD_CHARS))  # those that are left to try


@dataclass(repr=False)
class Loop:
    settings: Settings
    database: Database
    model: Model
    skills: SkillTools
    tool_calls: ToolCalls
    attachments: Attachments
    channels: ChannelReader
    runs: RunTools
    schedules: ScheduleTool
    context: Context
    resolver: AccessResolver

    async def run(self, turn: Turn, view: SkillView, question: Question) -> Answer | NoAnswer:
        if (limit := self.settings.limits.daily_tokens) and await self.database.read(usage.is_used_up, limit):
            return NoAnswer("Today's token limit is used up until midnight UTC")
        pictures = await self.attachments.pictures(turn, question)
        files = await self._read_files(turn, view, question)
        instructions, after_thread = await self.context.of(turn, view, question, files.values())
        question = replace(question, history=thread_for_model(question.history, files))
        skill_tools = SPECS if turn.access.reads else READ_SPECS if view.skills else ()
        run_tools = (*RUN_SPECS.values(), *[SCHEDULE_PROPOSE] * self.schedules.could_work(turn)) if view.skills else ()
        tools = (*skill_tools, CHANNEL_READ, *run_tools, *await self._declared(turn))
        tools = tuple(each for each in tools if not (turn.is_check and each.name in remarks.WRITES))
        try:
            return await self._steps(turn, view, _Prompt(instructions, question, after_thread, tools, pictures))
        except ModelDownError as error:
            return NoAnswer(f"The model is not available: {error.reason}")
        except NoAnswerError as error:
            if error.flaw is Flaw.EMPTY and _has_said_it_all(turn.progress):
                return Answer(_text_to_post(turn.progress))
            return NoAnswer(str(error), stuck=True)

    async def _declared(self, turn: Turn) -> list[ToolSpec]:
        """The channel's commands and MCP tools. A provider refuses a request in which two tools share a name."""
        specs = await self.tool_calls.offer(turn)
        for name in (each.name for each in specs if each.name in remarks.BUILT_IN):
            turn.progress.notes[name] = f"A built-in tool hides the declared {name}. An operator can rename that."
        return [each for each in specs if each.name not in remarks.BUILT_IN]

    async def _steps(self, turn: Turn, view: SkillView, sent: _Prompt) -> Answer | NoAnswer:
        progress, offered = turn.progress, [tool.name for tool in sent.tools]
        while True:
            while call := progress.next_call:
                await check_rights(turn, self.resolver, runs_a_tool=call.name not in remarks.BUILT_IN)
                result = await self._call(turn, view, call, offered)
                if isinstance(result, NeedsApproval):
                    return _pause(progress, result)
                progress.add_result(call, result)
                await _checkpoint(turn)
            if repeats.in_circles(progress.steps, set(offered) - remarks.BUILT_IN):
                return NoAnswer("The model went in circles", stuck=True)
            reply = await self._ask(turn, sent)
            if reply is None:
                too_long = _TOO_LONG.format(command=self.settings.slack.command)
                return Answer(remarks.before(progress.steps, too_long), "too_long")
            if not reply.calls and sent.question.optional and remarks.is_no_reply(reply.text):
                # What it has said or done by now is still reported.
                said = remarks.unposted(progress.steps)
                matters = len(said) > remarks.ASIDE_CHARS or any(map(remarks.acts, progress.steps))
                return Answer(said) if matters else QUIET
            if not reply.calls:
                return Answer(_text_to_post(progress, reply))
            if len(progress.steps) >= MAX_STEPS - 1:
                progress.steps.append(Step(replace(reply, calls=()), []))
                return NoAnswer(f"The model was not done within the limit of {MAX_STEPS} steps", stuck=True)
            progress.steps.append(Step(reply, []))
            await _checkpoint(turn)

    async def _ask(self, turn: Turn, sent: _Prompt) -> Reply | None:
        """The model's next reply, or None if the request is too long, however much of the thread is left out."""
        may_call, refused = len(turn.progress.steps) < MAX_STEPS - 1, None
        while sent.budgets:
            entries, cut = prompt.transcript(turn, sent.question, sent.after_thread, sent.budgets[0])
            if cut:
                turn.progress.notes["thread"] = "This thread is too long for the model, so part of it was left out."
            try:
                if entries != refused:
                    count = partial(_count, turn.progress)
                    ask = partial(
                        self.model.reply, sent.instructions, tools=sent.tools, may_call=may_call, received=count
                    )
                    return await turn.job.unless_stopped(sent.pictures.reply(ask, entries))
            except ContextTooLongError:
                refused = entries
            del sent.budgets[0]
        return None

    async def _call(self, turn: Turn, view: SkillView, call: ToolCall, offered: list[str]) -> str | NeedsApproval:
        result: str | NeedsApproval
        if why_not := _over_a_limit(turn.progress.steps[-1]) or repeats.not_again(turn.progress, call):
            return why_not
        if turn.is_check and call.name in remarks.WRITES:
            note = turn.progress.notes[call.name] = f"{call.name} was refused: a scheduled check only reports."
            return note
        if call.name in TOOLS and call.name in offered:
            result = await self.skills.run(turn, call, view)
        elif call.name == CHANNEL_READ.name:
            result = await self.channels.run(turn, call)
        elif call.name in RUN_SPECS and call.name in offered:
            result = await self.runs.run(turn, call, view)
        elif call.name == SCHEDULE_PROPOSE.name and call.name in offered:
            result = await self.schedules.run(turn, call)
        elif turn.access.tools and call.name not in remarks.BUILT_IN:
            result = await self.tool_calls.run(turn, call)
        else:
            result = f"There is no tool named {call.name[:80]} here. The tools are: {', '.join(offered) or 'none'}."
        return repeats.noted(turn.progress, call, result) if isinstance(result, str) else result

    async def _read_files(self, turn: Turn, view: SkillView, question: Question) -> dict[File, str]:
        """The text of the thread's earlier files. Those of the message itself are kept with the turn."""
        if turn.progress.attached is None:
            wanted = [(name, question.sections.get(name)) for name in question.named]
            named = [await self.skills.read(turn, view, name, section=section) for name, section in wanted]
            own = await self.attachments.read(turn, OWN_FILES, question.files)
            turn.progress.attached = "\n\n".join([*named, *own.values()])
            if named:  # so that a purge finds this turn while the model works
                await turn.save()
        return await self.attachments.read(turn, THREAD_FILES, question.thread_files)


async def _checkpoint(turn: Turn) -> None:
    """Saves the turn, unless a read comes next: that is instant and changes nothing."""
    if (call := turn.progress.next_call) is None or call.name not in remarks.READS:
        await turn.save(flush=remarks.acts(turn.progress.steps[-1]))


def _has_said_it_all(progress: Progress) -> bool:
    """Whether the model's last words came with changes that went through, which leaves it nothing to add."""
    last = progress.steps[-1].reply if progress.steps else Reply("")
    went_through = (progress.saved_a_skill or progress.held_changes) and not progress.refusals
    is_told = bool(last.text and went_through) and all(call.name in CHANGES for call in last.calls)
    return is_told or bool(progress.started or progress.wishes)


def _over_a_limit(step: Step) -> str | None:
    if step.reply.cut_short:
        return "Nothing was done: your reply hit the output limit, so its arguments may be cut. Send less at once."
    if len(step.results) >= CALLS_IN_A_REPLY:
        return f"Nothing was done: a reply can make {CALLS_IN_A_REPLY} calls. Make this one again."
    return None


def _pause(progress: Progress, held: NeedsApproval) -> Answer:
    text = _text_to_post(progress)
    for step in progress.steps:
        step.told = True
    return Answer(text, "held", held)


def _count(progress: Progress, reply: Reply) -> None:
    progress.input_tokens += reply.input_tokens
    progress.output_tokens += reply.output_tokens
    if reply.read_in_part:
        progress.notes["context"] = _READ_IN_PART


def _text_to_post(progress: Progress, last: Reply | None = None) -> str:
    text = remarks.unposted(progress.steps, last.text if last else "")
    unseen: list[str] = []  # a text tells of earlier outputs, but it was written before its own calls ran
    for step in progress.steps:
        if step.reply.text and not step.told:
            unseen.clear()
        unseen += (result.text for result in step.results)
    if text:
        progress.outputs = [] if last else [it for it in progress.outputs if any(it in each for each in unseen)]
    replies = [*(step.reply for step in progress.steps if not step.told), *filter(None, [last])]
    if any(reply.capped for reply in replies):
        progress.notes["cut"] = _CAPPED
    elif last and last.cut_short:
        progress.notes["cut"] = "The model reached its output limit, so this answer is cut short."
    return text
