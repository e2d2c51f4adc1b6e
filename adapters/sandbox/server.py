"""The sandbox's parts, put together and served."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from aiohttp import web

from adapters.sandbox.api_state import ApiState
from adapters.sandbox.delivery import PayloadDelivery
from adapters.sandbox.events import EventEmitter
from adapters.sandbox.faults import Faults
from adapters.sandbox.methods import ALL_SCOPES
from adapters.sandbox.page.options import PageOptions
from adapters.sandbox.sockets import Sockets
from adapters.sandbox.web_api import ApiServer
from adapters.sandbox.workspace import BOT, TEAM, Workspace


class Server:
    team = TEAM
    command = "/skillbook"

    def __init__(
        self,
        *,
        scopes: Sequence[str] = ALL_SCOPES,
        state_file: Path | None = None,
        seed: int = 0,
        bot: str = BOT,
        page: PageOptions | None = None,
    ) -> None:
        self.bot = bot
        self.page_options = page or PageOptions()
        self.workspace = Workspace(self.team, bot, state_file)
        self.faults = Faults(seed)
        self.sockets = Sockets()
        self.delivery = PayloadDelivery(self.sockets, self.faults)
        self.events = EventEmitter(self.workspace, self.delivery)
        self.backend = ApiState(self.workspace, self.events, self.sockets, self.faults, list(scopes))
        self.api = ApiServer(self.backend)
        self.bot_token, self.app_token = self.api.bot_token, self.api.app_token
        self.signing_secret = self.delivery.signing_secret
        self.calls, self.refused, self.downloads = self.api.calls, self.api.refused, self.api.downloads
        self.posts, self.pings = self.backend.posts, self.backend.pings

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

    async def __aenter__(self) -> Self:
        self._runner = web.AppRunner(self.web_app(), access_log=None, shutdown_timeout=0.5)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
        await self.delivery.close()

    async def _shut_down(self, _: web.Application) -> None:
        await self.delivery.close()
        self.sockets.drop()
        self.workspace.touch()  # ends the page's long poll
