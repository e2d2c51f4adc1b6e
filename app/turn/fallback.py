"""How a turn ends when the model gives no answer: with what it had done, with a form, or with a skill."""

from dataclasses import dataclass

from app.skills.library import SkillView
from app.turn.change_wording import change_asked
from app.turn.history import HistoryMessage
from app.turn.lookup import SO_FAR, Lookup
from app.turn.progress import Turn


@dataclass(frozen=True, slots=True)
class NoModel:
    why: str  # a sentence with no full stop
    stuck: bool = False  # it replied, but to no end, so what it read may be beside the point


async def fall_back(
    lookup: Lookup, turn: Turn, view: SkillView, history: list[HistoryMessage], asked: str, cause: NoModel
) -> None:
    progress, why = turn.progress, cause.why
    if progress.warnings or progress.drafts:
        return progress.end(f"{why}. {SO_FAR}", "failed")
    change = change_asked(turn.message.text, view.skills) if turn.access.reads else None
    if change:
        progress.form = change.name or ""
        why = f"Nothing was saved or changed, but the button below opens a form that needs no model. {why}"
    if progress.outputs and not (progress.read or cause.stuck):
        return progress.end(f"{why}. {SO_FAR}", "failed")
    if change and change.plainly and not progress.read:  # the best match would pass for the answer
        return progress.end(f"{why} (lookup mode).", "lookup")
    return await lookup.answer(turn, view, history, asked, why, trusts_reads=not cause.stuck)
