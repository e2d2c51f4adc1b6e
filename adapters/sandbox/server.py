"""The sandbox's parts, put together and served."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from aiohttp import web

from adapters.sandbox.backend import SandboxBackend
from adapters.sandbox.delivery import EventDelivery
from adapters.sandbox.events import SandboxEvents
from adapters.sandbox.faults import Faults
from adapters.sandbox.sockets import Sockets
from adapters.sandbox.web_api import SandboxWebApi
from adapters.sandbox.workspace import TEAM, Workspace


class Server:
    team = TEAM
    command = "/skillbook"

    def __init__(self, *, bot: str, scopes: Sequence[str], state_file: Path | None, seed: int) -> None:
        self.bot = bot
        self.workspace = Workspace(self.team, bot, state_file)
        self.faults = Faults(seed)
        self.sockets = Sockets()
        self.delivery = EventDelivery(self.sockets, self.faults)
        self.events = SandboxEvents(self.workspace, self.delivery)
        self.backend = SandboxBackend(self.workspace, self.events, self.sockets, self.faults, list(scopes))
        self.api = SandboxWebApi(self.backend)
        self.bot_token, self.app_token = self.api.bot_token, self.api.app_token
        self.signing_secret = self.delivery.signing_secret
        self.calls, self.refused, self.downloads = self.api.calls, self.api.refused, self.api.downloads
        self.posts, self.pings = self.backend.posts, self.backend.pings
        self._runner: web.AppRunner | None = None

    @property
    def origin(self) -> str:
        return self.workspace.origin

    @origin.setter
    def origin(self, origin: str) -> None:
        self.workspace.origin = origin.rstrip("/")

    @property
    def api_url(self) -> str:
        return f"{self.origin}/slack/api/"

    def web_app(self) -> web.Application:
        """A new application. Whoever serves it sets `origin`."""
        app = web.Application()
        app.add_routes([*self.api.routes(), web.get("/slack/socket", self.sockets.serve)])
        app.on_shutdown.append(self._shut_down)
        return app

    async def start(self, port: int = 0) -> None:
        self._runner = web.AppRunner(self.web_app(), access_log=None, shutdown_timeout=0.5)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", port, backlog=1024).start()
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def stop(self) -> None:
        if self._runner:
            await self._runner.cleanup()
            self._runner = None
        await self.delivery.close()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def _shut_down(self, _: web.Application) -> None:
        await self.delivery.close()
        self.sockets.drop()
        self.workspace.touch()  # ends the page's long poll
