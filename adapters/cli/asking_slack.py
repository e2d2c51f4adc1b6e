"""What a command may ask of Slack, and can do without."""

import asyncio
from collections.abc import Awaitable, Callable

from adapters.slack.directory import SlackDirectory
from adapters.slack.web_api import WebApi
from app.chat.vocabulary import ChatError
from app.settings import Secrets, Settings
from app.work.metrics import Metrics

_WAIT_S = 5.0


def own_team(settings: Settings) -> str | None:
    async def question(api: WebApi) -> str:
        await api.identify()
        return api.me.team

    return asyncio.run(_ask(settings, question))


def name_of_user(settings: Settings, user: str) -> str | None:
    async def question(api: WebApi) -> str:
        return (await SlackDirectory(api).actor(user)).name

    return asyncio.run(_ask(settings, question))


async def _ask(settings: Settings, question: Callable[[WebApi], Awaitable[str]]) -> str | None:
    if not (token := Secrets.from_environment().bot_token):
        return None
    api = WebApi(settings.slack.api_url, token, Metrics())
    try:
        return await asyncio.wait_for(question(api), _WAIT_S)
    except (ChatError, TimeoutError):
        return None
    finally:
        await api.close()
