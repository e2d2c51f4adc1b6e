"""Counts and lists, as every message spells them."""

from collections.abc import Sequence

_UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}


def plural(count: float, noun: str) -> str:
    """The noun as it is written after that count."""
    return noun if count == 1 else f"{noun}s"


def counted(count: float, noun: str) -> str:
    """The count with its noun: `1 skill`, `1,200 skills`."""
    return f"{count:,.15g} {plural(count, noun)}"


def duration(seconds: float) -> str:
    """A length of time in its two largest units: `1 hour 5 minutes`."""
    counts: list[tuple[int, str]] = []
    left = max(1, round(seconds))
    for unit, length in _UNITS.items():
        count, left = divmod(left, length)
        if count or counts:
            counts.append((count, unit))
    return " ".join(counted(count, unit) for count, unit in counts[:2] if count)


def listed(names: Sequence[str], most: int = 10) -> str:
    """The first few names, and how many are left out: `a, b and 3 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
