"""The sandbox as its users see it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aiohttp import web

from adapters.sandbox.interacting import Interacting
from adapters.sandbox.methods import ALL_SCOPES
from adapters.sandbox.page.options import PageOptions
from adapters.sandbox.page.routes import Page
from adapters.sandbox.records import SandboxMessage
from adapters.sandbox.webhooks import Webhooks
from adapters.sandbox.workspace import BOT


class Sandbox(Interacting):
    def __init__(
        self,
        *,
        scopes: Sequence[str] = ALL_SCOPES,
        state_file: Path | None = None,
        seed: int = 0,
        bot: str = BOT,
        page: PageOptions | None = None,
    ) -> None:
        super().__init__(bot=bot, scopes=scopes, state_file=state_file, seed=seed)
        self._page = Page(self, page or PageOptions())

    def web_app(self) -> web.Application:
        app = super().web_app()
        app.add_routes([*self._page.routes(), *Webhooks(self).routes()])
        return app

    def webhook_url(self, channel: str, bot_id: str) -> str:
        return f"{self.origin}/slack/hooks/{channel}/{bot_id}"

    async def mention(self, text: str, **options: Any) -> SandboxMessage:
        """`say`, addressed to the bot."""
        return await self.say(f"<@{self.bot}> {text}", **options)
