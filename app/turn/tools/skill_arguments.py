"""The five skill tools as the model is offered them, and their arguments as it sends them."""

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from app.model.transcript import ToolCall, ToolSpec

_NAME = "The skill's name. One that you make up has only lower-case letters, digits and single hyphens."
_REASON = "Why, in a few words, for the history. It is not the description."


class ListSkills(BaseModel):
    """List the skills here, even those that the catalog leaves out. A query searches their text, and names sections."""

    query: str | None = Field(None, description="Words to search for.")
    page: int | None = Field(None, ge=0, description="From 1.")


class ReadSkill(BaseModel):
    """Read a skill, one of its sections, or a file that it lists. A long skill gives its opening and an outline."""

    name: str = Field(description=_NAME)
    file: str | None = Field(None, description="A path within the skill's folder. It is read whole.")
    section: str | None = Field(None, description="A heading or its #anchor, or * for the whole skill.")


class WriteSkill(BaseModel):
    """Create a skill, or replace one that you have read whole in this turn. For a small change use skill_patch."""

    name: str = Field(description=_NAME)
    description: str = Field(description="One or two sentences: what it does, and when to use it.")
    content: str = Field(description="The whole procedure, in Markdown, without front matter.")
    reason: str | None = Field(None, description=_REASON)


class PatchSkill(BaseModel):
    """Replace an exact passage of a skill. It fails if the passage occurs more than once, unless replace_all is set."""

    name: str = Field(description=_NAME)
    old_text: str = Field(
        description="Copied exactly from the skill.", validation_alias=AliasChoices("old_text", "oldText")
    )
    new_text: str = Field(
        description="Empty to delete the passage.", validation_alias=AliasChoices("new_text", "newText")
    )
    replace_all: bool | None = Field(False, validation_alias=AliasChoices("replace_all", "replaceAll"))
    reason: str | None = Field(None, description=_REASON)


class DeleteSkill(BaseModel):
    """Delete a skill. Its history is kept."""

    name: str = Field(description=_NAME)
    reason: str | None = Field(None, description=_REASON)


Arguments = ListSkills | ReadSkill | WriteSkill | PatchSkill | DeleteSkill
TOOLS: dict[str, type[Arguments]] = {
    "skill_list": ListSkills,
    "skill_read": ReadSkill,
    "skill_write": WriteSkill,
    "skill_patch": PatchSkill,
    "skill_delete": DeleteSkill,
}


def _spec(name: str, arguments: type[Arguments]) -> ToolSpec:
    schema = arguments.model_json_schema()
    # Plain types: several local servers reject `anyOf`.
    properties = {
        key: {"type": field.get("anyOf", [field])[0]["type"]} | {k: field[k] for k in ("description",) if k in field}
        for key, field in schema["properties"].items()
    }
    parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
    return ToolSpec(name, schema["description"], parameters)


SPECS = tuple(_spec(name, arguments) for name, arguments in TOOLS.items())
READ_SPECS = SPECS[:2]
CHANGES = {spec.name for spec in SPECS[2:]}


def parse(call: ToolCall) -> Arguments | str:
    """The arguments, or what the model should do about them."""
    try:
        return TOOLS[call.name].model_validate_json(call.arguments.strip() or "{}")
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors()
        )
    advice = " Read the skill with skill_read and copy old_text from it." if call.name == "skill_patch" else ""
    return f"Nothing was done: the arguments are wrong ({faults}).{advice} Call {call.name} again, with valid JSON."
