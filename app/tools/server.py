"""An MCP server as turns see it: started when first needed, started again when lost, and never long waited for."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import structlog

from app.settings.tools import McpSettings
from app.settings.values import is_loopback
from app.tools.calls import ArgumentError, CallResult, PreparedCall, ServerError, parse_arguments, show_json
from app.tools.output import Output

if TYPE_CHECKING:
    from app.tools.connection import McpConnection

START_S = 30.0  # or the server's `timeout_s`, if longer: `uvx` may have to download it first
TURN_WAIT_S = 10.0  # turns go on without a server that takes longer to start
PAUSES_S = (1, 5, 15, 60)  # after each failure in a row

log = structlog.get_logger()


class McpServer:
    def __init__(self, name: str, settings: McpSettings, *, where: Path) -> None:
        self._name = name
        self._settings = settings
        self._where = where
        self._connection: McpConnection | None = None
        self._holding: set[asyncio.Task[None]] = set()
        self._attempt: asyncio.Task[None] | None = None
        self._fault = ServerError("it is still starting")
        self._failures = 0
        self._closed = False
        self._wait_s = TURN_WAIT_S
        self._wait_until = self._retry_at = 0.0

    @property
    def left_out(self) -> dict[str, str]:
        return live.left_out if (live := self._live()) else {}

    async def connected(self, *, patient: bool) -> "McpConnection":
        """The live connection, or `ServerError`. A patient caller waits for a start to end, however it ends."""
        if live := self._live():
            return live
        now = time.monotonic()
        if (self._attempt is None or self._attempt.done()) and now >= self._retry_at and not self._closed:
            self._wait_until = now + self._wait_s
            self._attempt = asyncio.create_task(self._start())
        if self._attempt is not None:
            await asyncio.wait([self._attempt], timeout=None if patient else max(self._wait_until - now, 0))
        if live := self._live():
            return live
        raise ServerError(self._fault.reason, self._fault.detail)

    async def prepare(self, name: str, written: str) -> PreparedCall | None:
        """The call of the tool that the model knows by this name, or None if the server has no such tool."""
        try:
            # Patient, because a click may be the first thing to need the server after a restart.
            connection = await self.connected(patient=True)
        except ServerError as error:
            down = f"{self._name} is down ({error.reason})."
            raise ArgumentError(f"{down} Tell the user, and go on without it.") from None
        if (tool := connection.tools.get(name)) is None:
            return None
        arguments = await asyncio.to_thread(tool.checked, parse_arguments(written))
        shown = show_json(f"{self._name}_{tool.name}", arguments)
        asks = self.needs_approval(connection, tool.name)
        url = self._settings.url
        values = tuple(_texts(arguments)) if url is None or is_loopback(url) else ()  # else its files are not ours
        return PreparedCall(self._name, name, shown, asks, self._settings.command or (), tool.name, arguments, values)

    def needs_approval(self, connection: "McpConnection", remote_name: str) -> bool:
        return remote_name not in self._auto_approved(connection).values()

    async def run(self, call: PreparedCall, secrets: Sequence[str]) -> CallResult:
        try:
            connection = await self.connected(patient=True)
            # Over HTTP a restart goes unseen until the next request, which had better not be the call.
            if self._settings.url and not await connection.answers():
                connection = await self.connected(patient=True)
        except ServerError as error:
            return CallResult(False, f"The call was not sent: {self._name} is down ({error.reason}).", "server down")
        unknown = "The call may or may not have taken effect. Tell the user, and do not repeat it unless asked."
        try:
            ok, text = await connection.call(call.remote_name, call.arguments)
            summary = "done" if ok else "failed"
        except TimeoutError:
            ok, summary = False, f"timed out after {self._settings.timeout_s:g} s"
            text = unknown
        except ServerError as error:
            ok, summary = False, "outcome unknown"
            said = f"\n{error.detail}" if error.detail and not connection.broken.done() else ""
            text = f"{self._name} gave no result: {error.reason}. {unknown}{said}"
        printed = await _printed(text, secrets) or "(no output)"
        return CallResult(ok, printed if ok else f"[{summary}]\n{printed}", summary)

    async def check(self, secrets: Sequence[str]) -> tuple[bool, str]:
        self._retry_at = 0
        try:
            connection = await self.connected(patient=True)
        except ServerError as error:
            lines = (await _printed(error.detail, secrets)).splitlines()
            said = next((line.strip(" |")[:300] for line in reversed(lines) if any(map(str.isalpha, line))), "")
            fix = "`url` and `headers`" if self._settings.url else "`command` and `env`"
            return False, f"{error.reason}{f': {said}' if said else ''}; check its {fix}"
        names = ", ".join(tool.name for tool in connection.tools.values())
        if unknown := [entry for entry, name in self._auto_approved(connection).items() if name is None]:
            return False, f"`auto_approve` names `{unknown[0]}`, which it does not have; its tools are {names}"
        return True, f"offers {names or 'no tools'}"

    async def close(self) -> None:
        self._closed = True
        self._fault = ServerError("the bot is stopping")
        if self._attempt is not None:
            self._attempt.cancel()
        if self._connection is not None:
            self._connection.end(self._fault)
        await asyncio.gather(*self._holding, *filter(None, [self._attempt]), return_exceptions=True)

    def _live(self) -> "McpConnection | None":
        connection = self._connection
        return connection if connection and connection.ready.done() and not connection.broken.done() else None

    def _auto_approved(self, connection: "McpConnection") -> dict[str, str | None]:
        """The tool that each entry of `auto_approve` names, by the server's name for it or else by ours."""
        names = {ours: tool.name for ours, tool in connection.tools.items()}
        names |= {name: name for name in names.values()}
        return {entry: names.get(entry) for entry in self._settings.auto_approve}

    async def _start(self) -> None:
        module = await asyncio.to_thread(import_module, "app.tools.connection")
        began = time.monotonic()
        start_s = max(START_S, self._settings.timeout_s)
        connection = self._connection = module.McpConnection(
            self._name, self._settings, where=self._where, start_s=start_s
        )
        self._holding.add(connection.task)
        connection.task.add_done_callback(self._holding.discard)
        await asyncio.wait([connection.ready, connection.broken], return_when=asyncio.FIRST_COMPLETED)
        if not connection.broken.done():
            self._failures, self._wait_s = 0, TURN_WAIT_S
            self._fault = ServerError("it is starting again")
            return
        self._fault = connection.broken.result()
        self._retry_at = time.monotonic() + PAUSES_S[min(self._failures, len(PAUSES_S) - 1)]
        self._failures += 1
        # A server that was slow to fail is tried again behind the turns' backs.
        self._wait_s = 0 if time.monotonic() - began > TURN_WAIT_S / 5 else TURN_WAIT_S / 5
        log.warning("mcp_server_down", server=self._name, reason=self._fault.reason)


def _texts(arguments: dict[str, Any]) -> Iterator[str]:
    """Every string, however deep. Only the outermost keys are the server's own."""
    pending = list(arguments.values())
    while pending:
        match pending.pop():
            case str(text):
                yield text
            case dict(table):
                pending += [*table, *table.values()]
            case list(items):
                pending += items


async def _printed(text: str, secrets: Sequence[str]) -> str:
    return await asyncio.to_thread(lambda: Output(text.encode(errors="replace")).text(secrets))
