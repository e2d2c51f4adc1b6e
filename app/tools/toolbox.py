"""The tools: what a channel is offered, what a call would do, and doing it. Who may is decided elsewhere."""

import asyncio
import json
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from app.chat.layout import width
from app.model.transcript import ToolSpec
from app.settings.tools import ToolsSettings
from app.tools.calls import (
    SHOWN_CHARS,
    TOO_LONG,
    ArgumentError,
    CallResult,
    Invalid,
    OfferedTools,
    PreparedCall,
    ServerError,
)
from app.tools.commands import CommandTool
from app.tools.private import reaches
from app.tools.server import McpServer
from app.tools.written import Argv, commands_in
from skills_store.guard import MASK
from skills_store.guard.masking import masked

MAX_OFFERED = 120  # OpenAI refuses a request with over 128 tools, ours included

_BLANK = re.compile(r"\$[\w{]|<[^<>]++>|\{\{|\{[\w-]++\}")  # left for the reader to fill in, though it is in quotes
_PRIVATE = "a value leads to the bot's own settings, secrets or data, or to a folder that holds them"


class Toolbox:
    def __init__(
        self, settings: ToolsSettings, *, base_dir: Path, secrets: Sequence[str], private: Collection[Path] = ()
    ) -> None:
        self._commands = {name: CommandTool(name, each, where=base_dir) for name, each in settings.commands.items()}
        self._servers = {name: McpServer(name, each, where=base_dir) for name, each in settings.mcp.items()}
        self._secrets = tuple(secrets)
        self._base_dir = base_dir
        self._private = private

    async def offer(self, names: Iterable[str], *, unattended: bool = False) -> OfferedTools:
        """The tools of these names, in the same order every time, so that a provider can cache them.

        With `unattended`, those that need approval are left out.
        """
        listed = sorted(set(names))
        commands = [self._commands[name] for name in listed if name in self._commands]
        specs = [each.spec for each in commands if not (unattended and each.needs_approval)]
        servers = [name for name in listed if name in self._servers]
        down = {}
        theirs = await asyncio.gather(*(self._specs(self._servers[name], unattended) for name in servers))
        for name, found in zip(servers, theirs, strict=True):
            if isinstance(found, str):
                down[name] = found
            elif len(specs) + len(found) > MAX_OFFERED:
                down[name] = f"with it, this channel would have over {MAX_OFFERED} tools"
            else:
                specs += found
        return OfferedTools(tuple(specs), down)

    async def prepare(self, names: Iterable[str], tool: str, arguments: str) -> PreparedCall | Invalid:
        """The call that would be made. The same input gives the same call while the settings and the disk stay."""
        listed = set(names)
        try:
            call = await self._prepare(listed, tool, arguments)
        except ArgumentError as error:
            return Invalid(str(error))
        if call is None:
            known = ", ".join(spec.name for spec in (await self.offer(listed)).specs)
            instead = f"Use one of these, or a skill tool: {known}." if known else "Go on without it."
            return Invalid(f"There is no tool {tool[:64]!r} here. {instead}")
        if width(call.shown) > SHOWN_CHARS:
            return Invalid(TOO_LONG)
        is_private = await asyncio.to_thread(reaches, self._private, call.values, self._base_dir, call.argv)
        return Invalid(_PRIVATE, refused=call) if is_private else call

    async def written_in(self, names: Iterable[str], markdown: str) -> list[PreparedCall]:
        """The calls of these declared commands that the Markdown shows, word for word.

        A block counts only if all of its commands do, since one may depend on another, as on a `cd`.
        """
        tools = {name: self._commands[name] for name in sorted(names) if name in self._commands}
        found: dict[str, PreparedCall] = {}
        for commands in await asyncio.to_thread(commands_in, markdown) if tools else ():
            calls = [call for argv in commands if (call := await self._declared(tools, argv))]
            found |= {call.shown: call for call in calls if len(calls) == len(commands)}
        return list(found.values())

    async def run(self, call: PreparedCall) -> CallResult:
        """Makes the call, at most once. A tool's fault is an outcome, not an exception."""
        source = self._commands.get(call.source) or self._servers[call.source]
        return await source.run(call, self._secrets)

    async def check(self) -> list[tuple[str, bool, str]]:
        """Each name, whether it works, and a detail for the operator. Servers are started; nothing is called."""
        servers = await asyncio.gather(*(server.check(self._secrets) for server in self._servers.values()))
        return [
            *((name, *command.check()) for name, command in self._commands.items()),
            *((name, *found) for name, found in zip(self._servers, servers, strict=True)),
        ]

    def left_out(self) -> list[tuple[str, str, str]]:
        """Each tool of a running server that is not offered: the server, the tool, and why."""
        return [(name, *each) for name, server in self._servers.items() for each in server.left_out.items()]

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers.values()))

    async def _declared(self, tools: dict[str, CommandTool], argv: Argv) -> PreparedCall | None:
        """The call with this argv. If several tools give it, one that needs approval counts."""
        calls = []
        for name, tool in tools.items():
            values = await asyncio.to_thread(tool.values_in, argv)
            if values is not None and not any(map(_BLANK.search, values.values())):
                call = await self.prepare(tools, name, json.dumps(values))
                if isinstance(call, PreparedCall) and MASK not in await masked(call.shown, self._secrets):
                    calls.append(call)
        return max(calls, key=lambda call: call.needs_approval, default=None)

    async def _specs(self, server: McpServer, unattended: bool) -> list[ToolSpec] | str:
        try:
            connection = await server.connected(patient=False)
        except ServerError as error:
            return error.reason
        tools = [tool for _, tool in sorted(connection.tools.items())]
        return [each.spec for each in tools if not (unattended and server.needs_approval(connection, each.name))]

    async def _prepare(self, listed: set[str], tool: str, arguments: str) -> PreparedCall | None:
        if tool in listed and tool in self._commands:
            return self._commands[tool].prepare(arguments)
        for name, server in self._servers.items():
            if name in listed and tool.startswith(f"{name}_"):
                return await server.prepare(tool, arguments)
        return None
