"""Masks what leaves for the model. Most of a request was in the one before it, so each text is scanned once."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace

from cachetools import LRUCache
from pydantic_ai.messages import ModelMessage, TextPart, ThinkingPart, ToolCallPart, ToolReturnPart, UserPromptPart

from app.model.transcript import ToolSpec
from skills_store.guard.masking import masked

KEPT_CHARS = 2_000_000
KEPT_LINES = 5_000
_ENTRY_CHARS = 200  # what an entry costs beyond its text


class Masker:
    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = secrets
        self._known: LRUCache[str, tuple[str, int]] = LRUCache(KEPT_CHARS, getsizeof=lambda entry: entry[1])
        self._clean: set[str] = set()

    async def text(self, text: str) -> str:
        if known := self._known.get(text):
            return known[0]
        safe = await masked(text, self._secrets)
        if (size := len(text) + _ENTRY_CHARS) <= KEPT_CHARS:
            self._known[text] = text if safe == text else safe, size
        await asyncio.sleep(0)  # a thread of many short messages is a large text too
        return safe

    async def lines(self, text: str) -> str:
        """For a text whose lines stand alone and come again in other company, as a catalog's do."""
        new = [line for line in text.split("\n") if line not in self._clean]
        if new and await masked(joined := "\n".join(new), self._secrets) != joined:
            return await self.text(text)
        if len(self._clean) > KEPT_LINES:
            self._clean.clear()
        self._clean.update(new)
        return text

    async def message(self, message: ModelMessage) -> None:
        """In place. Signed thinking is left alone: the provider wrote it, and refuses it if it has changed."""
        for part in message.parts:
            match part:
                case ToolCallPart():
                    arguments = part.args_as_json_str()
                    if (safe := await self.text(arguments)) != arguments:
                        part.args = safe
                case (
                    UserPromptPart(content=str(text))
                    | ToolReturnPart(content=str(text))
                    | TextPart(content=text)
                    | ThinkingPart(content=text, signature=None)
                ):
                    part.content = await self.text(text)

    async def tool(self, tool: ToolSpec) -> ToolSpec:
        schema, parameters = json.dumps(tool.parameters, ensure_ascii=False), tool.parameters
        if (safe := await self.text(schema)) != schema:
            try:
                parameters = json.loads(safe)
            except ValueError:  # the credential reached past its quotes
                parameters = {"type": "object", "properties": {}}
        return replace(tool, description=await self.text(tool.description), parameters=parameters)
