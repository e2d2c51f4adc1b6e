"""An MCP tool's schema, in a form that every provider takes: one that it refuses would fail each turn of a channel."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from hashlib import sha256
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

from jsonschema import Draft202012Validator, FormatChecker  # type: ignore[import-untyped]

Json = dict[str, Any]

_KEY = re.compile(r"[A-Za-z0-9_.-]{1,64}")  # all that Anthropic takes as a property's name
_NOT_AT_THE_TOP = ("$schema", "$ref", "anyOf", "oneOf", "allOf", "not", "enum", "const", "if", "then", "else")
_HOLD_ONE = ("items", "additionalProperties", "contains", "not", "if", "then", "else", "propertyNames")
_HOLD_A_LIST = ("anyOf", "oneOf", "allOf", "prefixItems")
_HOLD_BY_NAME = ("$defs", "definitions", "patternProperties")
_DIALECT = Draft202012Validator(Draft202012Validator.META_SCHEMA, format_checker=FormatChecker(["regex"]))
_MERGED_AT_MOST = 200  # branches; a few references can spell millions


@dataclass(frozen=True, slots=True)
class OfferedSchema:
    schema: Json
    renamed: dict[str, str]  # the server's name for each property that the model knows by another

    def restored(self, value: Any) -> Any:
        """The model's arguments, under the server's names."""
        if isinstance(value, dict):
            return {self.renamed.get(key, key): self.restored(each) for key, each in value.items()}
        return list(map(self.restored, value)) if isinstance(value, list) else value


def offered(schema: Json) -> OfferedSchema | None:
    """The schema as a model gets it, or None if it makes no sense."""
    with suppress(TypeError, AttributeError, LookupError, ValueError, RecursionError):
        return _SchemaRewriter(schema).offered()
    return None


class _SchemaRewriter:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._text = json.dumps(root)
        self._names: dict[str, str] = {}
        self._merged = 0

    def offered(self) -> OfferedSchema:
        properties, required = self._arguments(self._root)
        top = {key: value for key, value in self._root.items() if key not in _NOT_AT_THE_TOP}
        top |= {"type": "object", "properties": properties} | ({"required": required} if required else {})
        choices = [self._arguments(each)[1] for key in ("anyOf", "oneOf") for each in self._root.get(key, ())]
        if choices and all(choices):
            sets = "; or ".join(", ".join(map(self._name, each)) for each in choices)
            top["description"] = f"{top.get('description', '')} Give at least: {sets}.".lstrip()
        self._root = top
        return OfferedSchema(self._plain(top), {ours: theirs for theirs, ours in self._names.items()})

    def _arguments(self, schema: Json) -> tuple[Json, list[str]]:
        """The properties of all its branches, and those that are required whichever is taken."""
        self._merged += 1
        if self._merged > _MERGED_AT_MOST:
            raise ValueError
        own = schema.get("properties") or {}, _listed(schema.get("required"))
        every = [*schema.get("allOf", ()), *([self._target(schema["$ref"])] if "$ref" in schema else ())]
        all_of = [own, *map(self._arguments, every)]
        any_of = [self._arguments(each) for key in ("anyOf", "oneOf") for each in schema.get(key, ())]
        kinds: dict[str, list[Any]] = {}
        for found, _ in [*all_of, *any_of]:
            for name, kind in found.items():
                if kind not in kinds.setdefault(name, []):
                    kinds[name].append(kind)
        required = [name for _, names in all_of for name in names]
        required += [name for _, names in any_of for name in names if all(name in other for _, other in any_of)]
        properties = {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in kinds.items()}
        return properties, list(dict.fromkeys(required))

    def _plain(self, schema: Any) -> Json:
        """The schema without what the 2020-12 dialect rejects, which is left to the server to check."""
        if isinstance(schema, bool):
            return {}
        plain: Json = {}
        for key, value in schema.items():
            if key == "properties":
                plain[key] = {self._name(name): self._plain(each) for name, each in (value or {}).items()}
            elif key == "required" and isinstance(value, list):
                plain[key] = list(dict.fromkeys(map(self._name, value)))
            elif key in _HOLD_ONE and isinstance(value, dict):
                plain[key] = self._plain(value)
            elif key in _HOLD_A_LIST and value:
                plain[key] = list(map(self._plain, value))
            elif key in _HOLD_BY_NAME and value:
                plain[key] = {name: self._plain(each) for name, each in value.items()}
            elif self._resolves(value) if key == "$ref" else _DIALECT.is_valid({key: value}):
                plain[key] = value
        if "array" in _listed(plain.get("type")) and not isinstance(plain.get("items"), dict):
            plain["items"] = {}  # OpenAI insists
        return plain

    def _name(self, theirs: str) -> str:
        if _KEY.fullmatch(theirs):
            return theirs
        if theirs not in self._names:
            ours = re.sub(r"[^A-Za-z0-9_.-]+", "_", theirs)
            if not _KEY.fullmatch(ours) or f'"{ours}"' in self._text or ours in self._names.values():
                ours = f"{ours[:55]}_{sha256(theirs.encode()).hexdigest()[:8]}"
            self._names[theirs] = ours
        return self._names[theirs]

    def _target(self, reference: str) -> Any:
        return reduce(lambda at, step: at[int(step) if isinstance(at, list) else step], _path(reference), self._root)

    def _resolves(self, reference: str) -> bool:
        with suppress(LookupError, ValueError, TypeError):
            path = _path(reference)
            renamed = any(not _KEY.fullmatch(name) for key, name in pairwise(path) if key == "properties")
            return isinstance(self._target(reference), dict) and not renamed
        return False


def _path(reference: str) -> list[str]:
    start, *steps = unquote(reference).split("/")
    if start != "#":
        raise ValueError(reference)
    return [step.replace("~1", "/").replace("~0", "~") for step in steps]


def _listed(value: object) -> list[str]:
    return value if isinstance(value, list) else [value] if isinstance(value, str) else []
