"""Masks credentials without holding the event loop up."""

import asyncio
from collections.abc import Sequence

from skills_store.guard import mask

_AT_ONCE = 16_000  # characters that, in ordinary text, take less time to scan than to hand to a thread


async def masked(text: str, secrets: Sequence[str]) -> str:
    return mask(text, secrets) if len(text) <= _AT_ONCE else await asyncio.to_thread(mask, text, secrets)


def start_of(text: str, limit: int) -> str:
    """Cuts before masking. It ends between words, since half of a credential would no longer be known for one."""
    if len(text) <= limit:
        return text
    kept = text[: limit + 1]
    end = max(map(kept.rfind, " \t\r\n"))
    if end < limit // 2:  # minified JSON, or a script without spaces
        end = max(map(kept.rfind, ",;{}[]，。"))
    return kept[: end if end >= limit // 2 else limit]
