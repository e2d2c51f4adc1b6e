"""One thing that was checked."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Diagnosis:
    level: Literal["ok", "warning", "error"]
    check: str
    message: str
    fix: str | None = None


def ok(check: str, message: str) -> Diagnosis:
    return Diagnosis("ok", check, message)


def warning(check: str, message: str, fix: str) -> Diagnosis:
    return Diagnosis("warning", check, message, fix)


def error(check: str, message: str, fix: str) -> Diagnosis:
    return Diagnosis("error", check, message, fix)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
