"""One connection to an MCP server, through the SDK. Slow to import, so only a server that is needed does."""

import asyncio
import hashlib
import json
import logging
import re
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from jsonschema import Draft202012Validator, validators  # type: ignore[import-untyped]
from mcp import types
from mcp.client.client import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from referencing import Registry

from app.model.transcript import ToolSpec
from app.settings.tools import McpSettings
from app.tools.calls import ArgumentError, ServerError
from app.tools.schemas import OfferedSchema, offered
from app.tools.transports import over_http, over_stdio
from skills_store.guard.masking import start_of

MAX_TOOLS = 100
SCHEMA_CHARS = 30_000
RELIST_S = 60.0

T = TypeVar("T")

# These would log a server's output, and an address that may hold a credential.
for _logger in ("mcp", "client", "httpx2"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL)

# A server's patterns could take any time to match, so they are left to the server.
_Validator = validators.extend(
    Draft202012Validator, dict.fromkeys(("pattern", "patternProperties"), lambda *_: iter(()))
)


class _ErrorAnswer(ServerError):
    """The server is there, and answered a request with an error."""


@dataclass(frozen=True, slots=True)
class RemoteTool:
    name: str  # the server's own
    spec: ToolSpec
    offered: OfferedSchema

    def checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as the server is to get them."""
        fault = None
        with suppress(Exception):  # a schema that we cannot follow is the server's to apply
            fault = next(_Validator(self.spec.parameters, registry=Registry()).iter_errors(arguments), None)
        if fault is not None:
            where = ".".join(map(str, fault.absolute_path)) or "the arguments"
            raise ArgumentError(f"In {where[:100]}: {start_of(fault.message, 300)}. Correct this and call again.")
        return dict(self.offered.restored(arguments)) if self.offered.renamed else arguments


class McpConnection:
    """A connection that lives from its creation until `broken` is set. It is never reopened."""

    _client: Client

    def __init__(self, name: str, settings: McpSettings, *, where: Path, start_s: float) -> None:
        self._name = name
        self._settings = settings
        self._where = where
        self._calls = 0
        self._suspect = False
        self.tools: dict[str, RemoteTool] = {}
        self.left_out: dict[str, str] = {}  # why, by the server's name for the tool
        self._listed: list[types.Tool] = []
        loop = asyncio.get_running_loop()
        self.ready: asyncio.Future[None] = loop.create_future()
        self.broken: asyncio.Future[ServerError] = loop.create_future()
        # The SDK must be entered and left in one task, and that cannot be a turn's.
        self.task = asyncio.create_task(self._hold(start_s))

    def end(self, why: ServerError) -> None:
        if not self.broken.done():
            self.broken.set_result(why)
            self.task.cancel()

    async def answers(self) -> bool:
        try:
            await self._unless_broken(self._relist())
        except ServerError as error:
            self.end(error)
        return not self.broken.done()

    async def call(self, name: str, arguments: dict[str, Any]) -> tuple[bool, str]:
        """Whether the call worked, and its text. It is sent once; after an exception, its outcome is unknown."""
        self._calls += 1
        try:
            async with asyncio.timeout(self._settings.timeout_s):
                return await self._unless_broken(self._call(name, arguments))
        except (TimeoutError, asyncio.CancelledError):
            self._suspect = True
            raise
        finally:
            self._calls -= 1
            if self._suspect and not self._calls:  # it may be stuck for good, but other threads' calls finish first
                self.end(ServerError("a call to it did not finish"))

    async def _hold(self, start_s: float) -> None:
        late = ServerError(f"it did not answer within {start_s:g} s")
        timer = asyncio.get_running_loop().call_later(start_s, self.end, late)
        try:
            # The handshake comes first, since the SDK's opening question crashes servers built on an older SDK.
            try:
                await self._serve("legacy", timer)
            except Exception as error:
                if self.ready.done() or self.broken.done() or not isinstance(_explain(error), _ErrorAnswer):
                    raise
                await self._serve("auto", timer)
        except Exception as error:
            if not self.broken.done():
                self.broken.set_result(_explain(error))
        finally:
            timer.cancel()

    async def _serve(self, mode: str, timer: asyncio.TimerHandle) -> None:
        settings = self._settings
        wire = over_http(settings, self.end) if settings.url else over_stdio(settings, self._where, self.end)
        async with Client(wire, mode=mode, cache=None, validate_tool_results=False) as self._client:
            await self._relist()
            timer.cancel()
            self.ready.set_result(None)
            while True:
                await asyncio.sleep(RELIST_S)
                if not self._calls:
                    await self._relist()

    async def _unless_broken(self, work: Awaitable[T]) -> T:
        task = asyncio.ensure_future(work)
        ends: list[asyncio.Future[Any]] = [task, self.broken]
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            finished = not task.cancel()
        if finished and not task.cancelled() and (error := task.exception()) is None:
            return task.result()
        if self.broken.done():
            raise self.broken.result()
        raise ServerError("the connection was lost") if task.cancelled() else _explain(error)

    async def _call(self, name: str, arguments: dict[str, Any]) -> tuple[bool, str]:
        try:
            # Not `Client.call_tool`, which may send a call again.
            result = await self._client.session.call_tool(name, arguments)
        except MCPError as error:
            if error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
                return False, error.error.message
            raise
        text = "\n".join(map(_content, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        return not result.is_error, text

    async def _relist(self) -> None:
        listed: list[types.Tool] = []
        cursor = None
        async with asyncio.timeout(max(self._settings.timeout_s, 10)):
            for _ in range(MAX_TOOLS):
                page = await self._client.list_tools(cursor=cursor)
                listed += page.tools
                if not (cursor := page.next_cursor) or len(listed) > MAX_TOOLS:
                    break
        if listed != self._listed:
            self.tools, self.left_out = await asyncio.to_thread(_usable_and_left_out, self._name, listed)
            self._listed = listed


def _usable_and_left_out(server: str, listed: list[types.Tool]) -> tuple[dict[str, RemoteTool], dict[str, str]]:
    usable, left_out = [], {}
    for tool in listed[:MAX_TOOLS]:
        if len(json.dumps(tool.input_schema)) > SCHEMA_CHARS:
            left_out[tool.name] = f"its schema is over {SCHEMA_CHARS:,} characters"
        elif schema := offered(tool.input_schema):
            usable.append(_remote(server, tool, schema))
        else:
            left_out[tool.name] = "its schema is not one that a model can be given"
    if listed[MAX_TOOLS:]:
        left_out[listed[MAX_TOOLS].name] = f"it and any after it are past the limit of {MAX_TOOLS} tools"
    return {tool.spec.name: tool for tool in usable}, left_out


def _remote(server: str, tool: types.Tool, schema: OfferedSchema) -> RemoteTool:
    """The tool, under a name that every provider takes."""
    name = f"{server}_{tool.name}"
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        name = f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return RemoteTool(tool.name, ToolSpec(name, start_of(tool.description or tool.name, 2000), schema.schema), schema)


def _content(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{part.name} ({part.uri})"
        case _:
            return f"[{part.type} left out: only text can be read]"


def _explain(error: BaseException | None) -> ServerError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    match error:
        case ServerError():
            return error
        case TimeoutError():
            return ServerError("it did not answer in time")
        case ConnectionClosedError():
            return ServerError("it could not be reached, or the connection was lost")
        case MCPError():
            return _ErrorAnswer("it answered with an error", error.error.message)
        case _:
            return ServerError(f"it could not be started or understood ({type(error).__name__})")
