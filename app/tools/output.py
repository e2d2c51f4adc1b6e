"""What a tool prints, held in bounded memory and made fit for the model."""

import re
from collections.abc import Sequence

from skills_store.guard import mask

OUTPUT_CHARS = 16_000

_KEPT_BYTES = 48_000  # at each end; more than is shown, so that a secret is masked before a cut can halve it
_RAGGED_CHARS = 4000
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*+[ -/]*+[@-~]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


class Output:
    """The start and the end of an output, where a failure is usually told."""

    def __init__(self, data: bytes = b"") -> None:
        self.size = 0
        self._head = self._tail = b""
        self.add(data)

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = _KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:][-_KEPT_BYTES:])[-_KEPT_BYTES:]

    def text(self, secrets: Sequence[str]) -> str:
        if self.size <= 2 * _KEPT_BYTES:
            head = tail = _masked(self._head + self._tail, secrets).rstrip()
            if len(head) <= OUTPUT_CHARS:
                return head
        else:
            head = _masked(self._head, secrets)[:-_RAGGED_CHARS]
            tail = _masked(self._tail, secrets)[_RAGGED_CHARS:].rstrip()
        half = OUTPUT_CHARS // 2 - 50
        return f"{head[:half]}\n[… the middle of {self.size:,} bytes is left out …]\n{tail[-half:]}"


def _masked(data: bytes, secrets: Sequence[str]) -> str:
    return mask(_TERMINAL_CODES.sub("", data.decode(errors="replace")), secrets)
