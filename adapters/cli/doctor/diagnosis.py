"""What one check found, and how to fix it."""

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
