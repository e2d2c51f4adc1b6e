"""What one check found, and how to fix it."""

from dataclasses import dataclass
from functools import partial
from typing import Literal


@dataclass(frozen=True, slots=True)
class Diagnosis:
    level: Literal["ok", "warning", "error"]
    check: str
    message: str
    fix: str | None = None  # for every warning and error


ok = partial(Diagnosis, "ok")
warning = partial(Diagnosis, "warning")
error = partial(Diagnosis, "error")
