"""What can be wrong with a skill."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Problem:
    """One fault in a skill. An error stops a write or an import; a warning is shown to whoever approves."""

    level: Literal["error", "warning"]
    rule: str
    line: int | None
    message: str

    def __str__(self) -> str:
        where = f"line {self.line}, " if self.line else ""
        return f"{self.message} ({where}rule {self.rule})"


class UnusableError(Exception):
    """A file that cannot be read as a skill, or an edit that cannot be made."""

    def __init__(self, rule: str, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.problem = Problem("error", rule, line, message)
