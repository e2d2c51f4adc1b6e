"""Masks credentials without holding the event loop up."""

import asyncio
from collections.abc import Sequence

from cachetools import LRUCache

from skills_store.guard import mask

_AT_ONCE = 16_000  # characters that, in ordinary text, take less time to scan than to hand to a thread
_ENTRY_CHARS = 200  # what a cache's entry costs beyond its text


async def masked(text: str, secrets: Sequence[str]) -> str:
    return mask(text, secrets) if len(text) <= _AT_ONCE else await asyncio.to_thread(mask, text, secrets)


class MaskCache:
    """Masks texts, and remembers the results, so that a text is scanned once however often it comes."""

    def __init__(self, secrets: Sequence[str], kept_chars: int) -> None:
        self._secrets = secrets
        self._known: LRUCache[str, tuple[str, int]] = LRUCache(kept_chars, getsizeof=lambda entry: entry[1])
        self._scanned = 0  # characters, since the event loop last had a turn for sure

    async def masked(self, text: str) -> str:
        if known := self._known.get(text):
            return known[0]
        safe = await masked(text, self._secrets)
        if (size := len(text) + _ENTRY_CHARS) <= self._known.maxsize:
            self._known[text] = text if safe == text else safe, size
        self._scanned += size
        if self._scanned > _AT_ONCE:  # a thread of many short messages is a large text too
            self._scanned = 0
            await asyncio.sleep(0)
        return safe


def start_of(text: str, limit: int) -> str:
    """The start of a text that is yet to be masked. It ends between words: half a credential would go unnoticed."""
    if len(text) <= limit:
        return text
    kept = text[: limit + 1]
    end = max(map(kept.rfind, " \t\r\n"))
    if end < limit // 2:  # minified JSON, or a script without spaces
        end = max(map(kept.rfind, ",;{}[]，。"))
    return kept[: end if end >= limit // 2 else limit]
