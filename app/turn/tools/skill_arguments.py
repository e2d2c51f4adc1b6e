"""The skill tools as the model is offered them, and their arguments as it sends them.

Every word of a docstring or a description here is sent with every request.
"""

import json
from contextlib import suppress
from typing import Annotated, Self

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError, model_validator

from app.model.transcript import ToolCall, ToolSpec
from app.skills.edits import DROP
from skills_store.format.metadata import days_of

NO_OWNER = "none"
_SENT = ("items", "description")


def _given(value: object) -> object:
    """The value, or None for the empty text that a model sends for what it does not mean to set."""
    return (value.strip() or None) if isinstance(value, str) else value


def _days(value: object) -> object:
    days = days_of(value.strip()) if isinstance(value, str) and value.strip() else None
    return _given(value) if days is None else days


def _lines(value: object) -> object:
    """The lines of a text or a list. Some models write a list as JSON inside a text."""
    with suppress(ValueError, RecursionError):
        if (isinstance(value, str) and value.lstrip().startswith('["')) or value == "[]":
            value = json.loads(str(value))
    texts = [each for each in (value if isinstance(value, list) else [value]) if each is not None]
    if not all(isinstance(each, str) for each in texts):
        return value
    return [line.strip() for text in texts for line in str(text).splitlines() if line.strip()]


Owner = Annotated[str | None, BeforeValidator(_given)]
Days = Annotated[int | None, Field(ge=0), BeforeValidator(_days)]
Finds = Annotated[list[str], BeforeValidator(_lines)]


class ListSkills(BaseModel):
    """Search the skills' text. With no query, list them, those that are flagged or overdue first."""

    query: str | None = None
    page: Annotated[int | None, Field(ge=0), BeforeValidator(_given)] = None


class ReadSkill(BaseModel):
    """Read a skill, a section of it, or a file that it lists. A long one gives an outline."""

    name: str
    file: str | None = None
    section: str | None = Field(None, description="A heading or #anchor, or * for all.")


class SkillHistory(BaseModel):
    """Who changed a skill, when and why, even a deleted one. With a revision, its diff."""

    name: str
    revision: Annotated[int | None, BeforeValidator(_given)] = None


class WriteSkill(BaseModel):
    """Create a skill, or replace one that you read whole in this turn. The optional fields are as in skill_patch."""

    name: str = Field(description="Lower-case, with hyphens.")
    description: str = Field(description="What it does, and when to use it.")
    content: str = Field(description="Markdown, without front matter.")
    owner: Owner = None
    review_days: Days = None
    finds: Finds = []
    reason: str | None = None


class PatchSkill(BaseModel):
    """Replace an exact passage of a skill, or set only owner, review_days or finds. What you omit is kept."""

    name: str
    old_text: str | None = Field(None, validation_alias=AliasChoices("old_text", "oldText"))
    new_text: str | None = Field(None, validation_alias=AliasChoices("new_text", "newText"))
    replace_all: bool | None = Field(False, validation_alias=AliasChoices("replace_all", "replaceAll"))
    owner: Owner = Field(None, description=f"@name, or {NO_OWNER} to clear.")
    review_days: Days = Field(None, description="0 for never.")
    finds: Finds = Field([], description=f"Adds alert titles or questions that must find it. {DROP}TITLE removes one.")
    reason: str | None = Field(None, description="Why, briefly.")

    @model_validator(mode="after")
    def _has_both_texts(self) -> Self:
        if self.old_text and self.new_text is None:
            raise ValueError("new_text is missing; leave it empty to delete the passage")
        if self.old_text is None and (self.new_text or not (self.owner or self.finds or self.review_days is not None)):
            raise ValueError("old_text is missing")
        return self


class RenameSkill(BaseModel):
    """Rename a skill, keeping its history."""

    name: str
    new_name: str = Field(validation_alias=AliasChoices("new_name", "newName"))


class RestoreSkill(BaseModel):
    """Bring back the text of a revision in skill_history."""

    name: str
    revision: int


class DeleteSkill(BaseModel):
    """Delete a skill. It can be restored."""

    name: str
    reason: str | None = None


Change = WriteSkill | PatchSkill | RenameSkill | RestoreSkill | DeleteSkill
Arguments = ListSkills | ReadSkill | SkillHistory | Change
TOOLS: dict[str, type[Arguments]] = {
    "skill_list": ListSkills,
    "skill_read": ReadSkill,
    "skill_history": SkillHistory,
    "skill_write": WriteSkill,
    "skill_patch": PatchSkill,
    "skill_rename": RenameSkill,
    "skill_restore": RestoreSkill,
    "skill_delete": DeleteSkill,
}


def _spec(name: str, arguments: type[Arguments]) -> ToolSpec:
    schema = arguments.model_json_schema()
    # Plain types: several local servers reject `anyOf`.
    properties = {
        key: {"type": field.get("anyOf", [field])[0]["type"]} | {k: field[k] for k in _SENT if k in field}
        for key, field in schema["properties"].items()
    }
    parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
    return ToolSpec(name, schema["description"], parameters)


SPECS = tuple(_spec(name, arguments) for name, arguments in TOOLS.items())
CHANGES = {name for name, arguments in TOOLS.items() if issubclass(arguments, Change)}
READ_SPECS = SPECS[:2]  # all that is of use where there are only bundled skills


def parse(call: ToolCall) -> Arguments | str:
    """The arguments, or what the model should do about them."""
    try:
        return TOOLS[call.name].model_validate_json(call.arguments.strip() or "{}")
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors()
        )
    advice = " Copy any old_text from what skill_read gives." if call.name == "skill_patch" else ""
    return f"Nothing was done: the arguments are wrong ({faults}).{advice} Call {call.name} again, with valid JSON."
