"""Whose skills they are. A scope's key is also its folder under `<data_dir>/skills`."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class ScopeLevel(StrEnum):
    CHANNEL = "channel"
    USER = "user"
    ADAPTER = "adapter"
    AGENT = "agent"


_ID = "[A-Z0-9][A-Z0-9_-]{0,63}"
_KEY = re.compile(f"(?:channel|user)/{_ID}/{_ID}|adapter/slack|agent")
_SPELLINGS = "channel/<team id>/<channel id>, user/<team id>/<user id>, adapter/slack or agent"


@dataclass(frozen=True, slots=True, order=True)
class Scope:
    key: str

    def __post_init__(self) -> None:
        if not _KEY.fullmatch(self.key):
            # Without the text itself: a settings error never shows a value.
            raise ValueError(f"a scope is written {_SPELLINGS}, for example channel/T0123/C0456")

    def __str__(self) -> str:
        return self.key

    @property
    def level(self) -> ScopeLevel:
        return ScopeLevel(self.key.partition("/")[0])

    @property
    def id(self) -> str | None:
        """The channel's or the user's id."""
        parts = self.key.split("/")
        return parts[2] if len(parts) == 3 else None

    @property
    def channel_id(self) -> str | None:
        """The channel's id, or None if the scope is not a channel's."""
        return self.id if self.level is ScopeLevel.CHANNEL else None

    @classmethod
    def parse(cls, text: str) -> "Scope":
        level, slash, rest = text.strip().removesuffix("/").partition("/")
        level = level.lower()
        return cls(level + slash + (rest.lower() if level == ScopeLevel.ADAPTER else rest.upper()))

    @classmethod
    def channel(cls, team: str, id: str) -> "Scope":
        return cls(f"channel/{team.upper()}/{id.upper()}")

    @classmethod
    def user(cls, team: str, id: str) -> "Scope":
        return cls(f"user/{team.upper()}/{id.upper()}")

    @classmethod
    def adapter(cls) -> "Scope":
        return cls("adapter/slack")

    @classmethod
    def agent(cls) -> "Scope":
        return cls("agent")


def skills_root(data_dir: Path) -> Path:
    """The folder that holds each scope's folder."""
    return data_dir / "skills"


def scopes_on_disk(root: Path) -> list[Scope]:
    """The scopes that have a folder, sorted."""
    patterns = ("channel/*/*", "user/*/*", "adapter/*", "agent")
    folders = (path for pattern in patterns for path in root.glob(pattern) if path.is_dir())
    keys = (folder.relative_to(root).as_posix() for folder in folders)
    return sorted(Scope(key) for key in keys if _KEY.fullmatch(key))
