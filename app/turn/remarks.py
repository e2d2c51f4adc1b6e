"""What the model writes beside its tool calls. It may be the whole answer, with no more than "Done." to follow."""

from collections.abc import Sequence
from itertools import takewhile

from app.turn.misses import unmarked
from app.turn.progress import Step
from app.turn.prompt import NO_REPLY
from app.turn.tools.channel_read import CHANNEL_READ
from app.turn.tools.run_tools import RUN_SPECS, RUN_START
from app.turn.tools.schedule_tool import SCHEDULE_PROPOSE
from app.turn.tools.skill_arguments import CHANGES, TOOLS
from skills_store.markdown.fences import close_fence, fence_offsets

WRITES = {*CHANGES, RUN_START.name, SCHEDULE_PROPOSE.name}
BUILT_IN = {*WRITES, *TOOLS, *RUN_SPECS, CHANNEL_READ.name}  # any other tool is a command or an MCP server's
READS = BUILT_IN - WRITES
ASIDE_CHARS = 120


def acts(step: Step) -> bool:
    return any(call.name not in READS for call in step.reply.calls)


def is_no_reply(text: str) -> bool:
    """Whether it is the mark for silence, with no more than an aside after it."""
    return len(text) <= ASIDE_CHARS and text.lstrip("`*_\"'“[( \n").upper().startswith(NO_REPLY)


def unposted(steps: Sequence[Step], last: str = "") -> str:
    """All that the model has said and the thread has not seen, each thing once. `last` came with no call."""
    kept = [last] if last else []
    for step in reversed(steps):
        text = "" if step.told or is_no_reply(step.reply.text) else step.reply.text.strip()
        if text and not any(text in later for later in kept) and not _is_aside(step, kept):
            kept.insert(0, text)
    told = [step.reply.text for step in steps if step.told]
    new = [rest for at, text in enumerate(kept) if (rest := _after_repeats(text, [*told, *kept[:at]]))]
    return "\n\n".join([*map(close_fence, new[:-1]), *new[-1:]])


def before(steps: Sequence[Step], ending: str) -> str:
    """The words with which code ends a turn, after those that the model got out."""
    return "\n\n".join(filter(None, [close_fence(unmarked(unposted(steps))), ending]))


def _is_aside(step: Step, later: Sequence[str]) -> bool:
    """Whether its text is like "Let me look": one short line before a read, with a fuller answer to follow."""
    text = step.reply.text.strip()
    is_short = len(text) <= min(ASIDE_CHARS, 2 * sum(map(len, later)))
    return is_short and not acts(step) and "\n" not in text and "`" not in text


def _after_repeats(text: str, earlier: Sequence[str]) -> str:
    """The text without the paragraphs at its start that were said before. A block of code stays whole."""
    said = {paragraph.strip() for each in earlier for paragraph in each.split("\n\n")}
    paragraphs = text.split("\n\n")
    repeated = list(takewhile(lambda each: each.strip() in said, paragraphs))
    if len(fence_offsets("\n".join(repeated))) % 2:
        return text
    return "\n\n".join(paragraphs[len(repeated) :])
