"""Masks what leaves for the model. Most of a request was in the one before it, so each text is scanned once."""

import json
from collections.abc import Sequence
from dataclasses import replace

from pydantic_ai.messages import ModelMessage, TextPart, ThinkingPart, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.tools import ToolDefinition

from app.model.transcript import ToolSpec
from skills_store.guard.masking import MaskCache

KEPT_CHARS = 2_000_000


class Masker:
    def __init__(self, secrets: Sequence[str]) -> None:
        self.text = MaskCache(secrets, KEPT_CHARS).masked
        self._tools: dict[str, tuple[ToolSpec, ToolSpec, ToolDefinition]] = {}  # by name, with the tool as it came

    async def message(self, message: ModelMessage) -> None:
        """Masks a message in place, except for signed thinking, which the provider refuses if it has changed."""
        for part in message.parts:
            match part:
                case ToolCallPart():
                    arguments = part.args_as_json_str()
                    if (safe := await self.text(arguments)) != arguments:
                        part.args = safe
                case UserPromptPart(content=list(pieces)):
                    part.content = [await self.text(each) if isinstance(each, str) else each for each in pieces]
                case (
                    UserPromptPart(content=str(text))
                    | ToolReturnPart(content=str(text))
                    | TextPart(content=text)
                    | ThinkingPart(content=text, signature=None)
                ):
                    part.content = await self.text(text)

    async def tool(self, tool: ToolSpec) -> tuple[ToolSpec, ToolDefinition]:
        """The masked tool, in our form and in the library's."""
        known = self._tools.get(tool.name)
        if known is None or (known[0] is not tool and known[0] != tool):
            safe = await self._masked_tool(tool)
            theirs = ToolDefinition(
                name=safe.name, description=safe.description, parameters_json_schema=safe.parameters, strict=False
            )
            known = self._tools[tool.name] = tool, safe, theirs
        return known[1:]

    async def _masked_tool(self, tool: ToolSpec) -> ToolSpec:
        schema, parameters = json.dumps(tool.parameters, ensure_ascii=False), tool.parameters
        if (safe := await self.text(schema)) != schema:
            try:
                parameters = json.loads(safe)
            except ValueError:  # the credential reached past its quotes
                parameters = {"type": "object", "properties": {}}
        return replace(tool, description=await self.text(tool.description), parameters=parameters)
