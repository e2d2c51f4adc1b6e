"""Calls that a turn has made before: which are not made again, and when they amount to going in circles."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile

from app.model.transcript import ToolCall
from app.turn.progress import Progress, Step
from app.turn.tools.skill_arguments import CHANGES, TOOLS, DeleteSkill, PatchSkill, WriteSkill, parse
from skills_store.format.document import digest

IDLE_STEPS = 2  # in a row, with nothing new
IDLE_POLLS = 5  # what a command or a server says can change while nothing else does

_IN_THIS_REPLY = "Not made again: your reply already has this very call. See its result."
_CHANGED_ALREADY = "Not made again: you have already made this very change. Tell the user of it."
_SAME_RESULT = "\n\n(You had this result already. Do something else, or answer with what you have.)"


def not_again(progress: Progress, call: ToolCall) -> str | None:
    """The result of a call that is not to be made."""
    step = progress.steps[-1]
    before = step.reply.calls[: len(step.results)]
    if call.name in CHANGES:
        # One that was refused may work now, as after a read.
        if _identity(call) in progress.made:
            return _CHANGED_ALREADY
    elif call.name in TOOLS:
        before = tuple(takewhile(lambda each: each.name not in CHANGES, reversed(before)))
    return _IN_THIS_REPLY if any(_same(call, each) for each in before) else None


def noted(progress: Progress, call: ToolCall, result: str) -> str:
    """The result of a call that was just made, marked if it is nothing new."""
    change = parse(call) if call.name in CHANGES else None
    if isinstance(change, WriteSkill | PatchSkill | DeleteSkill) and change.name[:64] not in progress.refusals:
        progress.made.add(_identity(call))
    last = next((text for each, text in _latest_first(progress.steps) if _same(call, each)), None)
    return result + _SAME_RESULT if last in (result, result + _SAME_RESULT) else result


def in_circles(steps: Sequence[Step], polled: Collection[str]) -> bool:
    idle = list(takewhile(_is_idle, reversed(steps)))
    polls = any(each.name in polled for step in idle for each in step.results)
    return len(idle) >= (IDLE_POLLS if polls else IDLE_STEPS)


def _is_idle(step: Step) -> bool:
    return all(each.text.endswith((_IN_THIS_REPLY, _CHANGED_ALREADY, _SAME_RESULT)) for each in step.results)


def _latest_first(steps: Sequence[Step]) -> Iterator[tuple[ToolCall, str]]:
    for step in reversed(steps):
        for call, result in reversed(list(zip(step.reply.calls, step.results, strict=False))):
            if result.text != _IN_THIS_REPLY:
                yield call, result.text


def _same(one: ToolCall, other: ToolCall) -> bool:
    return one.name == other.name and (one.arguments == other.arguments or _identity(one) == _identity(other))


def _identity(call: ToolCall) -> str:
    """The same for calls that do the same, however they are spelled, and whatever reason they give."""
    if call.name in TOOLS and not isinstance(parsed := parse(call), str):
        arguments = json.dumps({key: value for key, value in parsed if value and key != "reason"})
    else:
        try:
            arguments = json.dumps(json.loads(call.arguments), sort_keys=True)
        except (ValueError, RecursionError):
            arguments = call.arguments
    return digest(f"{call.name} {arguments}".encode())
