"""The line under every answer: what was read and what was changed, so that a false "saved" never stands."""

from collections.abc import Iterable, Sequence

from app.chat.layout import Line
from app.review import cards
from app.turn.progress import Progress
from app.turn.remarks import BUILT_IN
from app.turn.triggers import SaveThread
from skills_store.phrases import listed
from skills_store.printable import flattened

_NAMED = 5
_NAME_CHARS = 80


def small_print(
    progress: Progress, also_read: Sequence[str], changed: Sequence[str], waiting: Sequence[str], *, resumed: bool
) -> Line:
    """`changed` names the skills that were saved, and `waiting` those whose change is on a card.

    A turn is `resumed` after a decision on its call.
    """
    reading = [f"{'also read' if progress.read else 'read'} {_named(also_read)}"] if also_read else []
    change = f"changed {_named(changed)}" if changed else _nothing(progress, resumed)
    if waiting:
        verb = "wait" if waiting[1:] else "waits"
        what = "to be sent" if isinstance(progress.message, SaveThread) else "for approval"
        change += f"{';' if changed else ':'} {_named(waiting)} {verb} {what}"
    started = [f"started a run of {progress.started}"] if progress.started else []
    started += ["a schedule needs its card confirmed"] if progress.wishes else []
    return cards.read_note(progress.read, *reading, *started, change)


def used_tools(progress: Progress) -> bool:
    """Whether the model called for a command or an MCP tool."""
    return any(call.name not in BUILT_IN for step in progress.steps for call in step.reply.calls)


def _nothing(progress: Progress, resumed: bool) -> str:
    # A resumed turn has reported its earlier changes, and a tool may have changed anything.
    more = " more" if resumed and progress.made else ""
    where = " in any skill" if used_tools(progress) or progress.started else ""
    return f"nothing{more} changed{where}"


def _named(names: Iterable[str]) -> str:
    return listed([cards.shortened(flattened(name), _NAME_CHARS) for name in dict.fromkeys(names)], _NAMED)
