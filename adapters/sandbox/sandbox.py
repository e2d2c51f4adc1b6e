"""The whole sandbox: the server and its drivers, the chat page and the webhooks."""

from aiohttp import web

from adapters.sandbox.interaction_driver import InteractionDriver
from adapters.sandbox.page.routes import Page
from adapters.sandbox.webhooks import webhook_route


class Sandbox(InteractionDriver):
    def web_app(self) -> web.Application:
        app = super().web_app()
        app.add_routes([*Page(self).routes(), webhook_route(self)])
        return app

    def webhook_url(self, channel: str, bot_id: str) -> str:
        return f"{self.origin}/slack/hooks/{channel}/{bot_id}"
