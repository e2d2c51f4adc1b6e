"""Work as the inbox holds it. Each feature defines its own kinds, whose names and fields are a stored format."""

from typing import Any, Protocol

from app.access.permissions import Trust
from app.chat.actions import adapter_of


class Work(Protocol):
    """A dataclass whose last field, `kind`, has its stored name as its default."""

    @property
    def kind(self) -> str: ...


def kind_of(work: Any) -> str:
    return str(work.__dataclass_fields__["kind"].default)


def encode(work: Work) -> str:
    return adapter_of(type(work)).dump_json(work).decode()


def upgraded(stored: Any) -> Any:
    """Stored work in today's shape. The cases are those of format 1."""
    match stored:
        case {"kind": "message", "save_thread": True}:
            return stored | {"kind": "save_thread"}
        case {"kind": "request", "change": {"kind": change}}:
            return {"trust": Trust.CLICKED if change == "revert" else Trust.TRUSTED} | stored
        case {"kind": "reason", "text": text}:  # the reason for a rejection that a click has already made
            return stored | {"kind": "decision", "place": None, "approve": False, "reason": text}
    return stored
