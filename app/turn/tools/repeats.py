"""Calls that a turn has made before: which are not made again, and when they amount to going in circles."""

import json
from collections.abc import Collection, Sequence
from itertools import takewhile

from app.model.transcript import ToolCall
from app.turn.progress import Progress, Step
from app.turn.tools.skill_arguments import CHANGES, TOOLS, parse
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
            return _repeated(progress, _CHANGED_ALREADY)
    elif call.name in TOOLS:
        before = tuple(takewhile(lambda each: each.name not in CHANGES, reversed(before)))
    return _repeated(progress, _IN_THIS_REPLY) if before and _identity(call) in map(_identity, before) else None


def noted(progress: Progress, call: ToolCall, result: str) -> str:
    """The result of a call that was just made, marked if it is nothing new."""
    identity = _identity(call)
    last, progress.results[identity] = progress.results.get(identity), _digest(result)
    return _repeated(progress, result + _SAME_RESULT) if last == progress.results[identity] else result


def note_made(progress: Progress, call: ToolCall) -> None:
    """Notes a change that was not refused, so that it is not made twice."""
    progress.made.add(_identity(call))


def in_circles(steps: Sequence[Step], polled: Collection[str]) -> bool:
    idle = list(takewhile(lambda step: step.repeats == len(step.results), reversed(steps)))
    polls = any(each.name in polled for step in idle for each in step.results)
    return len(idle) >= (IDLE_POLLS if polls else IDLE_STEPS)


def _repeated(progress: Progress, result: str) -> str:
    """The result, once it is counted as nothing new."""
    progress.steps[-1].repeats += 1
    return result


def _identity(call: ToolCall) -> str:
    """A digest that is the same for calls that do the same, however they are spelled, and whatever reason they give."""
    if call.name in TOOLS and not isinstance(parsed := parse(call), str):
        given = {key: value for key, value in parsed if value or (key, value) == ("review_days", 0)}
        arguments = json.dumps({key: value for key, value in given.items() if key != "reason"})
    else:
        try:
            arguments = json.dumps(json.loads(call.arguments), sort_keys=True)
        except (ValueError, RecursionError):
            arguments = call.arguments
    return _digest(f"{call.name} {arguments}")


def _digest(text: str) -> str:
    return digest(text.encode(errors="surrogatepass"))
