"""What is wrong with the settings, in the operator's words: each key is named, and no value is shown."""

import re
from collections.abc import Sequence

from pydantic_core import ErrorDetails

from app.settings.git import GitSettings
from app.settings.root import DERIVED, Settings
from app.settings.sections import ChannelSettings, PatternSettings, People, Table, folded
from skills_store.names import nearest

_SECRET_KEY = re.compile(r"token$|secret$|key$|password$", re.I)
_WORDING = {
    "missing": "is required",
    "model_type": "must be a table",
    "dict_type": "must be a table",
    "tuple_type": 'must be a list, like ["a", "b"]',
    "string_type": "must be text, in quotes",
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
    "int_type": "must be a whole number",
    "int_parsing": "must be a whole number",
    "int_from_float": "must be a whole number",
    "float_type": "must be a number",
    "float_parsing": "must be a number",
}


class SettingsError(Exception):
    """The settings or secrets cannot be used. The message names the cause, and holds no value."""


def key_of(error: ErrorDetails) -> tuple[str, ...]:
    parts = tuple(part for part in error["loc"] if isinstance(part, str) and part != "[key]")
    return ("channels", *parts[1:]) if parts[:1] == ("patterns",) else parts


def explain(error: ErrorDetails) -> str:
    key = ".".join(part if re.fullmatch(r"[\w-]+", part) else f'"{part}"' for part in key_of(error))
    place = "".join(f" (item {part + 1})" for part in error["loc"] if isinstance(part, int))
    if error["type"] == "extra_forbidden":
        problem = f"unknown key. {_hint([str(part) for part in error['loc']])}".strip()
    elif error["type"] == "model_type" and key.endswith(("approvers", "admins")):
        problem = 'must be a table, like { users = ["U012AB3CD"], groups = [] }'
    elif error["type"] == "model_type" and error["loc"][0] == "git":
        problem = "must be under a name of your choice, like [git.runbooks]"
    else:
        plain = error["msg"].replace("Input should", "must")
        problem = str(error["ctx"]["error"]) if error["type"] == "value_error" else _WORDING.get(error["type"], plain)
    return f"{key}{place}: {problem}" if key else problem


def _hint(location: Sequence[str]) -> str:
    *tables, key = location
    if tables[:1] == ["tools"]:
        return ""
    if len(tables) == 2 and tables[0] == "patterns":
        return "A table for a channel's name takes only also_read, propose_to and tools; else use the channel's id."
    if len(tables) == 2 and tables[0] == "channels" and folded(key) in map(folded, PatternSettings.model_fields):
        return 'It belongs to a table for a name, like [channels."inc-*"].'
    if _SECRET_KEY.search(key):
        return "Secrets come from the environment or .env, never from the settings."
    known = _keys(Settings)
    if elsewhere := [each for each in known if folded(each.rpartition(".")[2]) == folded(key)]:
        top = ", above the first table" if "." not in elsewhere[0] else ""
        return f"Did you mean {elsewhere[0]}{top}?"
    if tables[:1] == ["git"]:
        known, tables = _keys(GitSettings), []
    if tables[:1] == ["channels"]:
        known, tables = _keys(People if tables[2:] else ChannelSettings), []
    prefix = "".join(f"{table}." for table in tables)
    beside = [each.removeprefix(prefix) for each in known if each.startswith(prefix)]
    close = nearest(key, beside)
    return f"Did you mean {close[0]}?" if close else f"Known here: {', '.join(k for k in beside if '.' not in k)}."


def _keys(table: type[Table]) -> list[str]:
    keys = []
    for name, field in table.model_fields.items():
        if name not in DERIVED:
            inner = _keys(type(field.default)) if isinstance(field.default, Table) else []
            keys += [name, *(f"{name}.{each}" for each in inner)]
    return sorted(keys, key=lambda key: key.count("."))
