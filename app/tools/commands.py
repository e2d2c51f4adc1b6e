"""A declared command: the operator's argv, with checked values in its placeholders."""

import asyncio
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from app.model.transcript import ToolSpec
from app.settings import shells
from app.settings.tools import PLACEHOLDER, CommandSettings, ParameterSettings
from app.tools.calls import ArgumentError, CallResult, PreparedCall, parse_arguments, show_argv
from app.tools.output import Output
from app.tools.private import SEPARATOR
from app.tools.process import ending, running, why_not_started

FLOOD_BYTES = 32_000_000

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_OPTION = re.compile(r"^-[\w-]*")


class CommandTool:
    def __init__(self, name: str, settings: CommandSettings, *, where: Path) -> None:
        self._name = name
        self._settings = settings
        self._where = where
        schema = {
            "type": "object",
            "properties": {key: _schema(each) for key, each in settings.parameters.items()},
            "required": [key for key, each in settings.parameters.items() if each.default is None],
            "additionalProperties": False,
        }
        self.spec = ToolSpec(name, settings.description, schema)
        self.needs_approval = settings.approve

    def prepare(self, written: str) -> PreparedCall:
        arguments, parameters = parse_arguments(written), self._settings.parameters
        if unknown := sorted(arguments.keys() - parameters.keys()):
            takes = f"only {', '.join(parameters)}" if parameters else "no arguments"
            raise ArgumentError(f"{self._name} has no parameter {unknown[0][:64]!r}. Call again with {takes}.")
        values = {key: _value(key, each, arguments.get(key)) for key, each in parameters.items()}
        argv = tuple(self._fill(place, values) for place in range(len(self._settings.argv)))
        chosen = tuple(self._chosen(values))
        return PreparedCall(self._name, self._name, show_argv(argv), self._settings.approve, argv=argv, values=chosen)

    def values_in(self, argv: Sequence[str]) -> dict[str, str] | None:
        """The value of each parameter with which this is the declared command, word for word. None if it is not."""
        if len(argv) != len(self._settings.argv):
            return None
        values: dict[str, str] = {}
        pairs = zip(self._settings.argv, argv, strict=True)
        # A word with several placeholders can be read in several ways, so the others go first.
        for template, word in sorted(pairs, key=lambda pair: len(PLACEHOLDER.findall(pair[0]))):
            if (found := next(self._readings(template, word, values), None)) is None:
                return None
            values = found
        return values

    async def run(self, call: PreparedCall, secrets: Sequence[str]) -> CallResult:
        output = Output()
        flooded: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

        def keep(data: bytes) -> None:
            output.add(data)
            if output.size > FLOOD_BYTES and not flooded.done():
                flooded.set_result(None)

        limit = self._settings.timeout_s
        try:
            async with running(call.argv, variables=self._settings.env, where=self._where, stdout=keep) as process:
                await asyncio.wait([process.exited, flooded], timeout=limit, return_when=asyncio.FIRST_COMPLETED)
                code = process.exited.result() if process.exited.done() else None
        except OSError as error:
            advice = "An operator should run `skillbook doctor`."
            return CallResult(False, f"{self._name} did not run: {why_not_started(error)}. {advice}", "could not start")
        if code is None:
            summary = "stopped for too much output" if flooded.done() else f"timed out after {limit:g} s"
            status = f"{summary}; it may have done part of its work"
        else:
            status = summary = ending(code)
        printed = await asyncio.to_thread(output.text, secrets)
        return CallResult(code == 0, f"[{status}]\n{printed or '(no output)'}", summary)

    def check(self) -> tuple[bool, str]:
        """Whether the command could run, and a detail for the operator. It is not run."""
        program = self._settings.argv[0]
        if not shutil.which(self._where / program if os.sep in program else program):
            return False, f"`{program}` is not found, or is not executable; install it, or fix `argv`"
        if unset := [name for name in self._settings.env if name not in os.environ]:
            return False, f"{unset[0]} is not set; set it in the environment or in .env"
        return True, "needs approval" if self._settings.approve else "runs without approval"

    def _readings(self, template: str, word: str, values: dict[str, str]) -> Iterator[dict[str, str]]:
        """Each way to add to `values` so that the template gives the word."""
        parameters = self._settings.parameters
        free = next((each for each in PLACEHOLDER.finditer(template) if each[1] in parameters.keys() - values), None)
        if free is None:
            if _filled(template, values) == word:
                yield values
        elif word.startswith(start := _filled(template[: free.start()], values)):
            for end in range(len(word), len(start) - 1, -1):
                if parameters[free[1]].takes(value := word[len(start) : end]):
                    yield from self._readings(template, word, values | {free[1]: value})

    def _chosen(self, values: dict[str, str]) -> Iterator[str]:
        """Each value that the operator has not named, with what `argv` joins to it, as in `logs/{name}.log`."""
        free = {
            key
            for key, each in self._settings.parameters.items()
            if not each.choices and values[key] != str(each.default)
        }
        for template in self._settings.argv:
            for part in (template, *SEPARATOR.split(_OPTION.sub("", template))):
                if free.intersection(PLACEHOLDER.findall(part)):
                    yield _filled(part, values)

    def _fill(self, place: int, values: dict[str, str]) -> str:
        template = self._settings.argv[place]
        word = _filled(template, values)
        for key in PLACEHOLDER.findall(template):
            parameter = self._settings.parameters.get(key)
            if parameter is None or parameter.choices or parameter.type == "integer":
                continue  # the operator has named every value that it can take
            if word.startswith("-") and not template.startswith("-"):
                raise ArgumentError(f"`{key}` would be read as an option. Call again with a value with no leading -.")
            if shells.may_read(self._settings.argv[: place + 1]) and not shells.PLAIN_WORD.fullmatch(values[key]):
                raise ArgumentError(
                    f"`{key}` is passed to a shell. Call again with one word of letters, digits and . , : / = @ + % -."
                )
        return word


def _filled(template: str, values: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)


def _value(key: str, parameter: ParameterSettings, given: object) -> str:
    value = parameter.default if given is None else given
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value)
    is_one_line = isinstance(value, str | int) and not isinstance(value, bool) and not _CONTROL.search(text)
    if not (is_one_line and parameter.takes(text)):
        raise ArgumentError(
            f"`{key}` is {'missing' if value is None else 'not allowed'}. Call again with a value on one line that "
            f"fits {json.dumps(_schema(parameter), ensure_ascii=False)}, or ask the user for one."
        )
    return text


def _schema(parameter: ParameterSettings) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": parameter.type, "description": parameter.description or None}
    if parameter.type == "integer":
        schema |= {"minimum": parameter.minimum, "maximum": parameter.maximum}
        schema["enum"] = [int(each) for each in parameter.choices if re.fullmatch(r"-?[0-9]+", each)] or None
    else:
        schema["enum"] = list(parameter.choices) or None
        schema["pattern"] = parameter.pattern and f"^(?:{parameter.pattern})$"
    schema["default"] = parameter.default
    return {key: value for key, value in schema.items() if value is not None}
