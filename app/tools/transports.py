"""The wire to an MCP server. The SDK would hold an answer of any size in memory, so limits are set here."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCNotification, JSONRPCRequest, jsonrpc_message_adapter

from app.settings.tools import VARIABLE, McpSettings
from app.tools.calls import ServerError
from app.tools.process import ending, running, why_not_started

ANSWER_BYTES = 4_000_000
ANSWER_LINES = 20_000
FLOODED = f"it sent too much (over {ANSWER_BYTES // 1_000_000} MB or {ANSWER_LINES:,} messages)"

Broken = Callable[[ServerError], None]


class _Lines:
    """A server's standard output, as messages. Each request of ours renews its allowance."""

    def __init__(self, deliver: Callable[[SessionMessage], None], broken: Broken) -> None:
        self._deliver = deliver
        self._broken = broken
        self._unfinished = bytearray()
        self._bytes = self._lines = 0

    def renew(self) -> None:
        self._bytes, self._lines = len(self._unfinished), 0

    def add(self, data: bytes) -> None:
        self._bytes += len(data)
        self._lines += data.count(b"\n")
        if self._bytes > ANSWER_BYTES or self._lines > ANSWER_LINES:
            self._broken(ServerError(FLOODED))
            return
        self._unfinished += data
        if b"\n" in data:
            *lines, self._unfinished = self._unfinished.split(b"\n")
            for line in lines:
                with suppress(ValueError, anyio.ClosedResourceError, anyio.BrokenResourceError):  # or a stray print
                    message = jsonrpc_message_adapter.validate_json(line.decode(errors="replace"), by_name=False)
                    if not isinstance(message, JSONRPCNotification):
                        self._deliver(SessionMessage(message))


class _Typed(ObjectReceiveStream[Any]):
    """Types each listed schema as an object. The SDK refuses a whole list for one that is a bare `anyOf`."""

    def __init__(self, incoming: Any) -> None:
        self._incoming = incoming

    async def receive(self) -> Any:
        received = await self._incoming.receive()
        with suppress(AttributeError, LookupError, TypeError):  # any other message
            for tool in received.message.result["tools"]:
                tool["inputSchema"] = (tool.get("inputSchema") or {}) | {"type": "object"}
        return received

    async def aclose(self) -> None:
        await self._incoming.aclose()


@asynccontextmanager
async def over_stdio(settings: McpSettings, where: Path, broken: Broken) -> AsyncIterator[Any]:
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](float("inf"))
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
    lines = _Lines(deliver.send_nowait, broken)
    stderr_tail = bytearray()

    def keep(data: bytes) -> None:
        stderr_tail[:] = (stderr_tail + data)[-16_000:]

    async def send() -> None:
        async for each in to_send:
            if isinstance(each.message, JSONRPCRequest):
                lines.renew()
            process.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    async def watch() -> None:
        ends: list[asyncio.Future[Any]] = [process.exited, process.silent]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait(ends, timeout=0.5)
        how = ending(process.exited.result()) if process.exited.done() else "it closed its output"
        broken(ServerError(f"its process ended ({how})", stderr_tail.decode(errors="replace")))

    argv = settings.command or ()
    with deliver, incoming, outgoing, to_send:
        try:
            async with running(argv, variables=settings.env, where=where, stdout=lines.add, stderr=keep) as process:
                tasks = [asyncio.create_task(send()), asyncio.create_task(watch())]
                try:
                    yield _Typed(incoming), outgoing
                finally:
                    for task in tasks:
                        task.cancel()
        except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
            raise ServerError(why_not_started(error)) from None


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, broken: Broken) -> None:
        self._stream = stream
        self._broken = broken

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > ANSWER_BYTES:
                self._broken(ServerError(FLOODED))
                raise httpx2.ReadError(FLOODED)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


@asynccontextmanager
async def over_http(settings: McpSettings, broken: Broken) -> AsyncIterator[Any]:
    async def inspect(response: httpx2.Response) -> None:
        if response.headers.get("content-encoding", "identity") != "identity":  # it could unpack to any size
            broken(ServerError("it compressed its answer, though asked not to"))
            raise httpx2.ReadError("compressed")
        if response.status_code == 401:
            broken(ServerError("it refused our credentials (HTTP 401)"))
        response.stream = _Capped(response.stream, broken)

    headers = {name: VARIABLE.sub(_variable, value) for name, value in settings.headers.items()}
    http = await asyncio.to_thread(  # it reads the system's certificates
        lambda: httpx2.AsyncClient(
            headers=headers | {"Accept-Encoding": "identity"},
            timeout=httpx2.Timeout(None, connect=10),
            event_hooks={"response": [inspect]},
        )
    )
    async with (
        http,
        streamable_http_client(
            settings.url or "", http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
        ) as (incoming, outgoing),
    ):
        yield _Typed(incoming), outgoing


def _variable(found: Any) -> str:
    if not (value := os.environ.get(found[1], "").strip()):
        raise ServerError(f"{found[1]} is not set")
    return value
