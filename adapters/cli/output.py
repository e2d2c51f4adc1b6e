"""What commands print: results on stdout, failures on stderr."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import Annotated, NoReturn

import typer

FAILURE = 1
BAD_USAGE = 2
_IN_MEMORY = 1 << 20

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]

# Text from files and chat must not drive the terminal.
_CONTROLS = {code: "\ufffd" for code in [*range(0x20), *range(0x7F, 0xA0)] if chr(code) not in "\n\t"} | {0x0D: ""}


def say(text: str, *, err: bool = False) -> None:
    typer.echo(text.translate(_CONTROLS), err=err)


def say_line(text: str, *, err: bool = False) -> None:
    """Prints exactly one line, though a file's name in it may hold a line break or bytes that are not text."""
    from skills_store.printable import escaped  # which would slow --help

    say(escaped(text), err=err)


def say_json(record: Mapping[str, object]) -> None:
    typer.echo(json.dumps(record))


def say_error(message: str) -> None:
    say(f"skillbook: {message}", err=True)


def fail(message: str, code: int = FAILURE) -> NoReturn:
    say_error(message)
    raise typer.Exit(code)


@contextmanager
def exit_on(*failures: type[Exception], bad_usage: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Ends the command with the error's message, if the block raises one of these."""
    try:
        yield
    except (*bad_usage, *failures) as error:
        fail(str(error), BAD_USAGE if isinstance(error, bad_usage) else FAILURE)


def warn(message: str) -> None:
    say_error(f"warning: {message}")


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def say_records(fields: Sequence[str], rows: Iterable[Sequence[object]], *, as_json: bool, if_none: str) -> None:
    """Prints one JSON object a row, or else a table with the fields for its heading."""
    rows = iter(rows)
    if as_json:
        for row in rows:
            say_json(dict(zip(fields, row, strict=True)))
    elif first := next(rows, None):
        say_rows([field.upper() for field in fields], chain([first], rows))
    else:
        say(if_none, err=True)


def say_rows(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints aligned columns, one line a row and never cut, so that grep finds everything."""
    widths = [0] * len(heading)
    # The widths are known only after the last row. An audit can have millions, which rich would hold in memory.
    with SpooledTemporaryFile(_IN_MEMORY, "w+") as spool:
        for row in chain([heading], rows):
            cells = [" ".join(str("-" if cell is None else cell).split()) for cell in row]
            widths = [max(width, len(cell)) for cell, width in zip(cells, widths, strict=True)]
            print(json.dumps(cells), file=spool)
        spool.seek(0)
        for cells in map(json.loads, spool):
            say("  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip())
