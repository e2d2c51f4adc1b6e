"""How commands speak: results on stdout, failures on stderr."""

import json
from collections.abc import Mapping
from typing import Annotated, NoReturn

import typer

from skills_store.printable import one_line

FAILURE = 1
BAD_USAGE = 2

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]

# Text from files and chat must not drive the terminal.
_CONTROLS = {code: "\ufffd" for code in [*range(0x20), *range(0x7F, 0xA0)] if chr(code) not in "\n\t"} | {0x0D: ""}


def say(text: str, *, err: bool = False) -> None:
    typer.echo(text.translate(_CONTROLS), err=err)


def say_line(text: str, *, err: bool = False) -> None:
    """For a line with a file's name, which can hold a line break, or bytes that are not text."""
    say(one_line(text), err=err)


def say_json(record: Mapping[str, object]) -> None:
    typer.echo(json.dumps(record))


def fail(message: str, code: int = FAILURE) -> NoReturn:
    say(f"skillbook: {message}", err=True)
    raise typer.Exit(code)


def warn(message: str) -> None:
    say(f"skillbook: warning: {message}", err=True)
