"""Counts and lists, as every message spells them."""

from collections.abc import Sequence


def plural(count: float, noun: str) -> str:
    """The noun as it is written after that count."""
    return noun if count == 1 else f"{noun}s"


def counted(count: float, noun: str) -> str:
    """The count with its noun: `1 skill`, `1,200 skills`."""
    return f"{count:,.15g} {plural(count, noun)}"


def listed(names: Sequence[str], most: int = 10) -> str:
    """The first few names, and how many are left out: `a, b and 3 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
