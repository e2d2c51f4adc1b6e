"""Rows and times as the operator's commands print them."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from adapters.cli.output import say


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def say_rows(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, one line a row and never cut, so that grep finds everything."""
    cells = [[" ".join(str("-" if cell is None else cell).split()) for cell in row] for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
