"""The `[tools]` table. No error shows a value, since an argument or a URL may hold a credential."""

import re
from contextlib import suppress
from functools import cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictInt, field_validator, model_validator
from pydantic_core import SchemaError, SchemaValidator, core_schema

from app.model.providers import RESERVED_KEYS
from app.settings import shells
from app.settings.values import http_url

# Other braces belong to the program: `{.status}`, `{{end}}`, `%{http_code}`.
PLACEHOLDER = re.compile(r"(?<![{%])\{([A-Za-z_][A-Za-z0-9_-]*)\}")
VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
OUR_SECRETS = re.compile("|".join([r"SKILLBOOK_.*|SLACK_(BOT_TOKEN|APP_TOKEN|SIGNING_SECRET)", *RESERVED_KEYS]), re.I)


def _passable(variable: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", variable):
        raise ValueError("list the name of a variable, and set its value in the bot's environment")
    if OUR_SECRETS.fullmatch(variable):
        raise ValueError("the bot's own secrets are never passed to a tool; give the tool a credential of its own")
    return variable


def _runnable(argv: tuple[str, ...]) -> tuple[str, ...]:
    if not argv or not argv[0].strip():
        raise ValueError('must start with a program, as in ["systemctl", "status"]')
    if any("\0" in word for word in argv):
        raise ValueError("must not hold a NUL character")
    return argv


Argv = Annotated[tuple[str, ...], AfterValidator(_runnable)]
Variable = Annotated[str, AfterValidator(_passable)]
Seconds = Annotated[float, Field(gt=0, le=3600)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class ParameterSettings(_Table):
    description: str = ""
    type: Literal["string", "integer"] = "string"
    pattern: str | None = None
    choices: tuple[str, ...] = ()
    minimum: int = 0
    maximum: int | None = None
    default: StrictInt | str | None = None

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"is not a regular expression (see character {(error.pos or 0) + 1})") from None
        return pattern

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if self.type == "integer":
            if self.maximum is not None and self.maximum < self.minimum:
                raise ValueError("`maximum` is below `minimum`")
        elif not self.pattern and not self.choices:
            raise ValueError('needs a `pattern`, `choices`, or type = "integer"')
        elif self.minimum != 0 or self.maximum is not None:
            raise ValueError('`minimum` and `maximum` need type = "integer"')
        quoted_number = self.type == "integer" and isinstance(self.default, str)
        if self.default is not None and (quoted_number or not self.takes(str(self.default))):
            raise ValueError("`default` is not one of the values that this parameter takes")
        return self

    def takes(self, text: str) -> bool:
        if self.type == "integer" and not (_INTEGER.fullmatch(text) and self._in_range(int(text))):
            return False
        if self.choices and text not in self.choices:
            return False
        return not self.pattern or _matches(self.pattern, text)

    def _in_range(self, number: int) -> bool:
        return number >= self.minimum and (self.maximum is None or number <= self.maximum)


def _matches(pattern: str, text: str) -> bool:
    # Python can take hours to find that a text does not fit `([a-z]+-?)+`, so a linear engine is asked first.
    linear = _linear(pattern)
    return (linear is None or linear.isinstance_python(text)) and re.fullmatch(pattern, text) is not None


@cache
def _linear(pattern: str) -> SchemaValidator | None:
    with suppress(SchemaError):  # it has no look-around
        return SchemaValidator(core_schema.str_schema(pattern=f"^(?:{pattern})$"))
    return None


class CommandSettings(_Table):
    description: Annotated[str, Field(min_length=1, max_length=1024)]
    argv: Argv
    parameters: dict[str, ParameterSettings] = {}
    approve: bool = True
    offer: bool = False
    timeout_s: Seconds = 60
    env: tuple[Variable, ...] = ()

    @model_validator(mode="after")
    def _template_fits(self) -> Self:
        for place, word in enumerate(self.argv, 1):
            for name in PLACEHOLDER.findall(word):
                if name not in self.parameters and "${" + name + "}" not in word:
                    raise ValueError(f"item {place} of `argv` has a placeholder that `parameters` does not declare")
        used = {name for word in self.argv for name in PLACEHOLDER.findall(word)}
        if unused := sorted(self.parameters.keys() - used):
            raise ValueError(f"parameter `{unused[0]}` has no placeholder in `argv`")
        if self.parameters.keys() & PLACEHOLDER.findall(self.argv[0]):
            raise ValueError("the program, first in `argv`, cannot be a parameter")
        for name, parameter in self.parameters.items():
            if not parameter.choices and parameter.type == "string":
                self._refuse_open_choice(name)
        return self

    def _refuse_open_choice(self, name: str) -> None:
        placeholder = "{" + name + "}"
        if any(re.match(rf"-+{re.escape(placeholder)}", word) for word in self.argv):
            raise ValueError(f"parameter `{name}` would name an option, so it needs `choices`")
        if shells.names_a_command(self.argv, placeholder):
            raise ValueError(f"parameter `{name}` would name a command for a shell, so it needs `choices`")


class McpSettings(_Table):
    command: Argv | None = None
    url: Annotated[str, AfterValidator(http_url)] | None = Field(default=None, repr=False)
    auto_approve: tuple[str, ...] = ()
    offer: bool = False
    timeout_s: Seconds = 60
    env: tuple[Variable, ...] = ()
    headers: dict[str, str] = Field(default={}, repr=False)  # `${NAME}` in a value is read from the environment

    @field_validator("headers")
    @classmethod
    def _are_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or not (value.isascii() and value.isprintable()):
                raise ValueError("a header is a plain name and one line of ASCII")
            for variable in VARIABLE.findall(value):
                _passable(variable)
        return headers

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("needs either `command` or `url`, and not both")
        if self.url and self.env:
            raise ValueError("`env` is for a `command`; a `url` takes `headers`")
        if self.command and self.headers:
            raise ValueError("`headers` are for a `url`; a `command` takes `env`")
        return self


class ToolsSettings(_Table):
    mcp: dict[str, McpSettings] = {}
    commands: dict[str, CommandSettings] = {}

    @property
    def names(self) -> frozenset[str]:
        """What a channel's `tools` may list."""
        return frozenset({*self.mcp, *self.commands})

    @property
    def offered(self) -> list[str]:
        """What a channel's set-up or a pattern may turn on."""
        return sorted(name for name in self.names if (self.mcp.get(name) or self.commands[name]).offer)

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        if both := sorted(self.mcp.keys() & self.commands.keys()):
            raise ValueError(f"`{both[0]}` names both a command and an MCP server; rename one")
        for name in sorted(self.names):
            if not _NAME.fullmatch(name) or (name in self.mcp and len(name) > 32):
                raise ValueError(
                    f"`{name}` cannot name a tool: start with a letter, go on with letters, digits, _ or -, "
                    "and stop at 64 characters (32 for an MCP server)"
                )
            if name.lower().startswith("skill_") or (name in self.mcp and name.lower() == "skill"):
                raise ValueError(f"`{name}` clashes with the built-in skill_* tools; rename it")
            for server in self.mcp:
                if name.startswith(f"{server}_"):
                    raise ValueError(f"`{name}` clashes with the {server}_* tools of MCP server `{server}`; rename one")
        return self
