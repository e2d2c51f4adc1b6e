"""Incoming webhooks. The address names the channel and the bot."""

from aiohttp import web

from adapters.sandbox.errors import Impossible
from adapters.sandbox.message_driver import MessageDriver
from adapters.sandbox.records import Json, SandboxMessage

_COLOURS = {"good": "2eb886", "warning": "daa038", "danger": "a30200"}


async def post_as(slack: MessageDriver, channel: str, bot_id: str, payload: Json) -> SandboxMessage:
    attachments = [
        {key: value for key, value in dict(each).items() if value} for each in payload.get("attachments") or ()
    ]
    for each in attachments:
        if colour := each.get("color"):
            each["color"] = _COLOURS.get(colour, str(colour).lstrip("#"))
    text, blocks = str(payload.get("text") or ""), [dict(each) for each in payload.get("blocks") or ()]
    if not (text or blocks or attachments):
        raise Impossible("no_text")
    name = str(payload.get("username") or "")
    return await slack.say(
        text, channel=channel, blocks=blocks, attachments=attachments, bot_id=bot_id, bot_name=name, raw=True
    )


def webhook_route(slack: MessageDriver) -> web.RouteDef:
    async def post(request: web.Request) -> web.Response:
        channel, bot_id = request.match_info["channel"], request.match_info["bot"]
        if "Origin" in request.headers:  # the address is no secret, so any site could post from a browser
            raise web.HTTPForbidden(text="action_prohibited")
        if channel not in slack.workspace.channels:
            raise web.HTTPNotFound(text="channel_not_found")
        try:
            await post_as(slack, channel, bot_id, dict(await request.json()))
        except Impossible as error:
            raise web.HTTPBadRequest(text=str(error)) from error
        except (TypeError, ValueError) as error:
            raise web.HTTPBadRequest(text="invalid_payload") from error
        return web.Response(text="ok")

    return web.post("/slack/hooks/{channel}/{bot:B[A-Z0-9]+}", post)
