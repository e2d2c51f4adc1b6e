"""Checks a model's reply: takes markup out, caps its length, and names its flaw. The answer's own text is kept."""

import asyncio
import json
from collections.abc import Collection, Sequence
from dataclasses import replace

from app.model import markup
from app.model.errors import Flaw
from app.model.transcript import Entry, Reply, TextMessage, ToolSpec
from skills_store.guard import mask
from skills_store.guard.masking import start_of
from skills_store.markdown.cuts import opening

REPLY_CHARS = 40_000
REPLY_HEADINGS = 100  # chat services start a new post after a few

_READ_CHARS = 250_000  # thinking included; a pattern that runs over more holds the event loop up, even from a thread
_AT_ONCE = 4000  # characters that take less time to read than to hand to a thread
_PAST_THE_CUT = 5000  # masked too, so that a credential across the cut is seen whole
_QUOTED_CHARS = 1000

# Text runs to about four characters a token, so at eight, half of it is missing.
_CHARS_A_TOKEN = 8
_FEWEST_TOKENS = 256  # less than our instructions and tools: such a server is not counting the prompt
_ALWAYS_FITS = 8000  # characters; no server has a smaller context


_ADVICE = {
    Flaw.EMPTY: "Your reply was empty.",
    Flaw.ALL_THINKING: "You reached the output limit before you answered. Think less.",
    Flaw.CALL_AS_TEXT: "You wrote a tool call as text, so nothing was done.",
}


async def judged(reply: Reply, tools: Sequence[ToolSpec], secrets: Sequence[str]) -> tuple[Reply, Flaw | None]:
    names = {tool.name for tool in tools}
    if len(reply.text) <= _AT_ONCE:
        return _judged(reply, names, secrets)
    return await asyncio.to_thread(_judged, reply, names, secrets)


def second_try(reply: Reply, flaw: Flaw, *, may_call: bool) -> list[Entry]:
    """What to add to the conversation to ask again, or nothing if the answer would be the same."""
    if flaw not in _ADVICE:
        return []
    way = "Make a real tool call, or answer in plain words." if may_call else "Answer now, in plain words."
    return [
        TextMessage("assistant", start_of(reply.text, _QUOTED_CHARS) or "…"),
        TextMessage("user", f"({_ADVICE[flaw]} {way})"),
    ]


def read_in_part(tokens: int, instructions: str, transcript: Sequence[Entry], tools: Sequence[ToolSpec]) -> bool:
    """Whether the server counted far less than it was sent. Ollama drops what does not fit, and does not say so."""
    if tokens < _FEWEST_TOKENS:
        return False
    sent = len(instructions) + sum(len(entry.text) for entry in transcript)
    sent += sum(len(tool.description) + len(json.dumps(tool.parameters)) for tool in tools)
    return sent > max(tokens * _CHARS_A_TOKEN, _ALWAYS_FITS)


def _judged(reply: Reply, tools: Collection[str], secrets: Sequence[str]) -> tuple[Reply, Flaw | None]:
    read = start_of(reply.text, _READ_CHARS)
    text = markup.without_markup(read)
    flaw = None
    if markup.is_call(text, tools):
        text, flaw = ("", None) if reply.calls else (text, Flaw.CALL_AS_TEXT)
    elif not (text or reply.calls):
        flaw = Flaw.ALL_THINKING if reply.cut_short else Flaw.EMPTY
    kept = _capped(text, secrets)
    return replace(reply, text=kept, capped=kept != text or read != reply.text), flaw


def _capped(text: str, secrets: Sequence[str]) -> str:
    if len(text) > REPLY_CHARS:
        text = opening(mask(start_of(text, REPLY_CHARS + _PAST_THE_CUT), secrets), REPLY_CHARS).rstrip()
    too_many = markup.headings(text)[REPLY_HEADINGS:] if text.count("#") > REPLY_HEADINGS else []
    return text[: too_many[0]].rstrip() if too_many else text
