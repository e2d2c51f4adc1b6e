"""The sandbox as its users see it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aiohttp import web

from adapters.sandbox.interacting import Interacting
from adapters.sandbox.methods import ALL_SCOPES
from adapters.sandbox.page.options import Example, PageOptions, Panel
from adapters.sandbox.page.routes import Page
from adapters.sandbox.records import Message
from adapters.sandbox.workspace import BOT, TEAM


class Sandbox(Interacting):
    def __init__(
        self,
        *,
        scopes: Sequence[str] = ALL_SCOPES,
        state_file: Path | None = None,
        seed: int = 0,
        team: str = TEAM,
        bot: str = BOT,
        command: str = "/skillbook",
        shortcuts: Sequence[tuple[str, str]] = (),
        examples: Sequence[Example] = (),
        has_model: bool = True,
        model_hint: str = "",
        panel: Panel | None = None,
    ) -> None:
        super().__init__(team=team, bot=bot, command=command, scopes=scopes, state_file=state_file, seed=seed)
        self._page = Page(self, PageOptions(shortcuts, examples, has_model, model_hint, panel))

    def web_app(self) -> web.Application:
        app = super().web_app()
        app.add_routes(self._page.routes())
        return app

    async def mention(self, text: str, **options: Any) -> Message:
        """`say`, addressed to the bot."""
        return await self.say(f"<@{self.bot}> {text}", **options)
