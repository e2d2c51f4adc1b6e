"""Lookup mode: with no model to ask, the answer is the best-matching skill itself."""

from contextlib import suppress

from app.library import Library, View
from app.turn import prompt
from app.turn.history import Remark
from app.turn.progress import Turn
from app.turn.skill_tools import named_in
from skills_store.document import decode, parse
from skills_store.problems import UnusableError

SHOWN_CHARS = 10_000
_OTHERS = 3


class Lookup:
    def __init__(self, library: Library, command: str) -> None:
        self._library = library
        self._command = command

    async def answer(self, turn: Turn, view: View, history: list[Remark], asked: str, why: str) -> None:
        """`why` is a clause that says why no model answers."""
        named = named_in(turn.message.text, view)
        found = named or await self._matches(view, asked)
        if not found and history and (turn.message.addressed or all(each.speaker for each in history)):
            found = await self._matches(view, prompt.subject(history, asked))
        shown = [text for name in named or found[:1] if (text := await self._text(turn, view, name))]
        if not shown:
            return turn.progress.end(f"{why} (lookup mode), and {self._nothing(turn, view)}", "lookup")
        lead = f"{why} (lookup mode), so here is {'what you asked for' if named else 'the best-matching skill'}."
        if not named and found[1:]:
            shown.append(f"Also close: {', '.join(f'`{name}`' for name in found[1:])}. Send `${found[1]}` to see it.")
        return turn.progress.end("\n\n".join([f"_{lead}_", *shown]), "lookup")

    async def _matches(self, view: View, text: str) -> list[str]:
        return [hit.name for hit in await view.search(text, 1 + _OTHERS) if hit.confident]

    async def _text(self, turn: Turn, view: View, name: str) -> str | None:
        with suppress(UnusableError):
            if opened := await self._library.open(view, name):
                document = parse(decode(opened.raw))
                turn.progress.add_reading(name, opened)
                body = document.body.strip()
                if len(body) > SHOWN_CHARS:
                    body = body[:SHOWN_CHARS].rpartition("\n")[0] or body[:SHOWN_CHARS]
                    turn.progress.notes[name] = (
                        f"{name} is longer than this. {self._command} show {name} has all of it."
                    )
                return f"**{name}**: {' '.join(document.description.split())}\n\n{body}"
        return None

    def _nothing(self, turn: Turn, view: View) -> str:
        add = f"`{self._command} new` or an uploaded `.md` file adds one."
        if view.skills:
            return f"no skill here matches that. `{self._command} list` shows them all, and {add}"
        return (
            f"there are no skills here yet. {add}" if turn.room.reads else "skills are switched off (`skills.enabled`)."
        )
