"""Rows and times as the operator's commands print them.

rich would hold every cell in memory, and an audit can have millions.
"""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import chain
from tempfile import SpooledTemporaryFile

from adapters.cli.output import say, say_json

_IN_MEMORY = 1 << 20


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def say_records(fields: Sequence[str], rows: Iterable[Sequence[object]], *, as_json: bool, if_none: str) -> None:
    """One JSON object a row, or else a table with the fields for its heading."""
    rows = iter(rows)
    if as_json:
        for row in rows:
            say_json(dict(zip(fields, row, strict=True)))
    elif first := next(rows, None):
        say_rows([field.upper() for field in fields], chain([first], rows))
    else:
        say(if_none, err=True)


def say_rows(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, one line a row and never cut, so that grep finds everything."""
    widths = [0] * len(heading)
    # The widths are known only after the last row, and there may be millions.
    with SpooledTemporaryFile(_IN_MEMORY, "w+") as spool:
        for row in chain([heading], rows):
            cells = [" ".join(str("-" if cell is None else cell).split()) for cell in row]
            widths = [max(width, len(cell)) for cell, width in zip(cells, widths, strict=True)]
            print(json.dumps(cells), file=spool)
        spool.seek(0)
        for cells in map(json.loads, spool):
            say("  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip())
