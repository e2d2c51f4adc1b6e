"""Where settings come from: the settings file, with `.env` and then the environment laid over it.

Not pydantic-settings, which folds the case of a whole variable's name or none of it. A channel's id keeps its own.
"""

import io
import json
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import ValidationError

from app.settings.errors import SettingsError, explain, key_of
from app.settings.root import DERIVED, Settings
from app.settings.sections import folded
from skills_store.encoding import strict_text
from skills_store.problems import UnusableError

DEFAULT_FILE = Path("skillbook.toml")
PREFIX = "SKILLBOOK_"

# `connect` uses the first two. Kubernetes sets the others for any Service whose name starts with "skillbook".
_NOT_A_SETTING = re.compile(
    r"(URL|TOKEN)=.*|([A-Z0-9]+_)*(SERVICE_(HOST|PORT\w*)=.*|PORT_\d+_\w+=.*|PORT=\w+://.*)", re.S
)

_TOML_HINTS = (
    ("\N{NO-BREAK SPACE}", "The file has no-break spaces, as pasted text often does. Type them again as plain spaces."),
    ("Invalid value", 'Text goes in straight quotes ("…"), and true and false in lower case.'),
)


def load_settings(path: Path | str | None = None) -> Settings:
    """The settings in force. Also puts the rest of `.env` into the environment, for secrets and tools' variables."""
    file = Path(path or DEFAULT_FILE).absolute()
    tree = _read_toml(file) if path or os.path.lexists(file) else {}
    dotenv = _read_dotenv(file.parent / ".env")
    sources: dict[tuple[str, ...], str] = {}
    for variables, where in ((dotenv, " in .env"), (os.environ, "")):
        for name, value in _overrides(variables):
            keys = name[len(PREFIX) :].split("__")
            _merge(tree, _nested(keys, _parse(name, value)))
            sources[tuple(map(folded, keys))] = name + where
    if derived := [key for key in tree if folded(key) in map(folded, DERIVED)]:
        raise SettingsError(f"{sources.get((folded(derived[0]),), file)}: {derived[0]}: unknown key.")
    worked_out = {"base_dir": file.parent, "settings_file": file if os.path.lexists(file) else None, "dotenv": dotenv}
    try:
        settings = Settings.model_validate(tree | worked_out)
    except ValidationError as error:
        problems = (f"{_source(key_of(each), sources) or file}: {explain(each)}" for each in error.errors())
        raise SettingsError("\n".join(problems)) from None
    for name, value in dotenv.items():
        if not _is_setting(name, value) and not os.environ.get(name):
            os.environ[name] = value
    return settings


def origin_of(settings: Settings, *key: str) -> str:
    """The variable that set this key, or else the settings file's name."""
    for variables, where in ((os.environ, ""), (settings.dotenv, " in .env")):
        for name, value in reversed(_overrides(variables)):
            found: object = _nested(name[len(PREFIX) :].split("__"), _parse(name, value))
            for part in key:
                found = {folded(it): found[it] for it in found}.get(folded(part)) if isinstance(found, dict) else None
            if found is not None:
                return name + where
    return (settings.settings_file or DEFAULT_FILE).name


def _read(file: Path) -> str:
    try:
        text = strict_text(file.read_bytes())
    except FileNotFoundError:
        raise SettingsError(f"{file} does not exist. `skillbook init` writes one.") from None
    except IsADirectoryError:
        raise SettingsError(
            f"{file} is a folder, as Docker makes of a missing file. Remove it; `skillbook init` writes the file."
        ) from None
    except OSError as error:
        raise SettingsError(f"Cannot read {file}: {error.strerror}.") from None
    except UnusableError as error:
        where = f"{file}, line {error.problem.line}" if error.problem.line else file
        raise SettingsError(f"{where}: {error}") from None
    return io.StringIO(text, newline=None).read()  # with any system's line endings as \n


def _read_toml(file: Path) -> dict[str, Any]:
    text = _read(file)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = next((hint for sign, hint in _TOML_HINTS if sign in text or sign in str(error)), "")
        raise SettingsError(f"{file} is not valid TOML: {error}. {hint}".strip()) from None


def _read_dotenv(file: Path) -> dict[str, str]:
    if not os.path.isfile(file):  # a virtual environment is often called .env
        return {}
    text = _read(file)
    for binding in parse_stream(io.StringIO(text)):
        # The library would skip such a line, and the variable would seem not to be set.
        if binding.error or (binding.key and not re.fullmatch(r"[A-Za-z_][\w.-]*", binding.key)):
            written = binding.original.string
            line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
            raise SettingsError(f"{file}, line {line}: expected NAME=value, with any quotes closed.")
    return {name: value for name, value in dotenv_values(stream=io.StringIO(text)).items() if value}


def _is_setting(name: str, value: str) -> bool:
    return name.upper().startswith(PREFIX) and not _NOT_A_SETTING.fullmatch(f"{name[len(PREFIX) :]}={value}")


def _overrides(variables: Mapping[str, str]) -> list[tuple[str, str]]:
    """The variables that are settings and not empty, sorted so that a whole table comes before a key in it."""
    return sorted(
        (name, value.strip()) for name, value in variables.items() if value.strip() and _is_setting(name, value)
    )


def _parse(name: str, value: str) -> object:
    if not value.startswith(("[", "{")):
        return value
    try:
        return json.loads(value)
    except ValueError:
        raise SettingsError(f'{name}: is not valid JSON. Write a list as a,b or as ["a", "b"].') from None


def _nested(keys: list[str], value: object) -> dict[str, Any]:
    """A variable's name as tables. A channel's id keeps its case, which tells it from a name."""
    first, *rest = (
        key if place == 1 and folded(keys[0]) == "channels" else key.lower() for place, key in enumerate(keys)
    )
    for key in reversed(rest):
        value = {key: value}
    return {first: value}


def _merge(tree: dict[str, Any], table: dict[str, Any]) -> None:
    """Sets each key under the spelling that the file used for it, and leaves its neighbours as they are."""
    for key, value in table.items():
        spelled = next((each for each in tree if folded(each) == folded(key)), key)
        if isinstance(value, dict) and isinstance(tree.get(spelled), dict):
            _merge(tree[spelled], value)
        else:
            tree[spelled] = value


def _source(key: tuple[str, ...], sources: dict[tuple[str, ...], str]) -> str | None:
    """The variable that set this key, if one did."""
    wanted = tuple(map(folded, key))
    return next(
        (name for keys, name in reversed(sources.items()) if wanted and keys[: len(wanted)] == wanted[: len(keys)]),
        None,
    )
