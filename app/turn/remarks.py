"""What the model writes beside its tool calls. It may be the whole answer, with no more than "Done." to follow."""

from collections.abc import Sequence

from app.turn.misses import unmarked
from app.turn.progress import Step
from app.turn.prompt import NO_REPLY
from app.turn.skill_arguments import READ_SPECS
from skills_store.markdown import close_fence

READS = {spec.name for spec in READ_SPECS}
ASIDE_CHARS = 120


def acts(step: Step) -> bool:
    return any(call.name not in READS for call in step.reply.calls)


def is_no_reply(text: str) -> bool:
    return text.strip("`*_. \n") == NO_REPLY


def unposted(steps: Sequence[Step], last: str = "") -> str:
    """All that the model has said and the thread has not seen, each thing once. `last` came with no call."""
    told = [step.reply.text.strip() for step in steps if step.told]
    kept = list(filter(None, [_without(told, last)]))
    for step in reversed(steps):
        text = "" if step.told or is_no_reply(step.reply.text) else _without(told, step.reply.text)
        if text and not any(text in later for later in kept) and not _is_aside(step, kept):
            kept.insert(0, text)
    return "\n\n".join([*map(close_fence, kept[:-1]), *kept[-1:]])


def before(steps: Sequence[Step], ending: str) -> str:
    """The words with which code ends a turn, after those that the model got out."""
    return "\n\n".join(filter(None, [close_fence(unmarked(unposted(steps))), ending]))


def _is_aside(step: Step, later: Sequence[str]) -> bool:
    """Such as "Let me look": one short line before a read, with a fuller answer to follow."""
    text = step.reply.text.strip()
    is_short = len(text) <= min(ASIDE_CHARS, 2 * sum(map(len, later)))
    return is_short and not acts(step) and "\n" not in text and "`" not in text


def _without(told: Sequence[str], text: str) -> str:
    """A model may start again with what stands above a call's card."""
    for each in told:
        text = f"{text.strip()}\n".removeprefix(f"{each}\n")
    return text.strip() if told else text
