"""Slack's end of Socket Mode."""

import asyncio
import contextlib
import json
import secrets
import uuid
from dataclasses import dataclass

from aiohttp import WSMsgType, web

from adapters.sandbox.records import Json
from adapters.sandbox.workspace import APP

MOST_CONNECTIONS = 10


@dataclass(eq=False)
class _Connection:
    socket: web.WebSocketResponse
    transport: asyncio.Transport | None
    silent: bool = False


class Sockets:
    def __init__(self) -> None:
        self.opened = 0
        self.any_open = asyncio.Event()
        self._connections: list[_Connection] = []
        self._tickets: set[str] = set()
        self._acks: dict[str, asyncio.Future[Json]] = {}
        self._turn = 0

    def __len__(self) -> int:
        """The number of connections that work."""
        return sum(not connection.silent for connection in self._connections)

    def ticket(self) -> str:
        self._tickets.add(ticket := secrets.token_urlsafe(16))
        return ticket

    async def serve(self, request: web.Request) -> web.StreamResponse:
        if (ticket := request.query.get("ticket", "")) not in self._tickets:
            raise web.HTTPUnauthorized(text="This ticket is unknown or has been used.")
        self._tickets.remove(ticket)
        socket = web.WebSocketResponse(autoping=False, compress=False, timeout=1)
        await socket.prepare(request)
        if len(self._connections) >= MOST_CONNECTIONS:
            await socket.send_json({"type": "disconnect", "reason": "too_many_websockets"})
            await socket.close()
            return socket
        connection = _Connection(socket, request.transport)
        self._connections.append(connection)
        self.opened += 1
        try:
            hello = {"type": "hello", "num_connections": len(self._connections), "connection_info": {"app_id": APP}}
            await socket.send_json(hello | {"debug_info": {"host": "sandbox", "approximate_connection_time": 18060}})
            self.any_open.set()
            await self._listen(connection)
        except ConnectionError:
            pass
        finally:
            self._forget(connection)
        return socket

    async def send(self, envelope: Json) -> Json:
        """Sends to one connection, and waits for the ack, which may come back on any."""
        if not self._connections:
            raise ConnectionError("no socket is open")
        self._turn += 1
        connection = self._connections[self._turn % len(self._connections)]
        key = str(uuid.uuid4())
        ack: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._acks[key] = ack
        try:
            if not connection.silent:
                await connection.socket.send_json(envelope | {"envelope_id": key})
            return await ack
        finally:
            del self._acks[key]

    def drop(self) -> None:
        """Cuts every connection without a goodbye."""
        for connection in list(self._connections):
            self._forget(connection)
            if connection.transport:
                connection.transport.abort()

    def silence(self) -> None:
        """Makes the open connections carry nothing either way, pongs included, though they stay open."""
        for connection in self._connections:
            connection.silent = True

    async def refresh(self) -> None:
        """Asks the app to reconnect, as Slack does every few hours."""
        for connection in list(self._connections):
            with contextlib.suppress(ConnectionError):
                await connection.socket.send_json({"type": "disconnect", "reason": "refresh_requested"})

    async def _listen(self, connection: _Connection) -> None:
        async for frame in connection.socket:
            if connection.silent:
                continue
            if frame.type is WSMsgType.PING:
                await connection.socket.pong(frame.data)
            elif frame.type is WSMsgType.TEXT:
                answer = json.loads(frame.data)
                ack = self._acks.get(answer.get("envelope_id"))
                if ack and not ack.done():
                    ack.set_result(answer.get("payload") or {})

    def _forget(self, connection: _Connection) -> None:
        if connection in self._connections:
            self._connections.remove(connection)
        if not self._connections:
            self.any_open.clear()
