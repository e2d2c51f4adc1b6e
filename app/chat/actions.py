"""What a button or a form asks for. Buttons stay in channels for years, so keys and fields are a stored format."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, ClassVar, Self, dataclass_transform

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from skills_store.names import is_name

HERE = "."  # for the channel in which a button is clicked

adapter_of: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def _checked_name(name: str) -> str:
    if not is_name(name):
        raise ValueError("not a skill's name")
    return name


Number = Annotated[int, Field(ge=0, lt=10**17)]  # which any database can hold
SkillName = Annotated[str, AfterValidator(_checked_name)]


@dataclass_transform(frozen_default=True)
class Action:
    """What a button or a form carries. A subclass is a frozen dataclass, whose fields travel as one word each."""

    key: ClassVar[str]

    def __init_subclass__(cls, key: str = "") -> None:
        cls.key = key
        dataclass(frozen=True)(cls)

    @property
    def value(self) -> str:
        words = [(getattr(self, each.name), each.default) for each in fields(self)]  # type: ignore[arg-type]
        while words and words[-1][0] == words[-1][1]:
            words.pop()
        return " ".join(str(word) for word, _ in words)

    @classmethod
    def parse(cls, value: str) -> Self | None:
        """The action that has this value, or None if there can be none."""
        names, words = [each.name for each in fields(cls)], value.split()  # type: ignore[arg-type]
        return cls._validated(dict(zip(names, words, strict=False))) if len(words) <= len(names) else None

    @classmethod
    def _validated(cls, values: dict[str, object]) -> Self | None:
        try:
            action: Self = adapter_of(cls).validate_python(values)
        except ValidationError:
            return None
        return action


class InChannel(Action):
    """An action on the skills of a channel, which need not be the one where it is shown."""

    channel: str
