"""The least that a bot could do for the same turn: two model calls and one file read. It stores nothing."""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

import aiohttp
from openai import AsyncOpenAI
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

PARAMETERS = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
TOOLS: Any = [{"type": "function", "function": {"name": "skill_read", "parameters": PARAMETERS}}]


async def main(slack_url: str, model_url: str, skills: Path) -> None:
    model = AsyncOpenAI(base_url=model_url, api_key="none")
    async with aiohttp.ClientSession() as session:
        slack = AsyncWebClient(os.environ.pop("SLACK_BOT_TOKEN"), slack_url, session=session)
        app = AsyncApp(client=slack)

        @app.event("message")
        async def overhear() -> None:
            """Slack sends each mention as a message too."""

        @app.event("app_mention")
        async def answer(event: dict[str, Any]) -> None:
            messages: Any = [{"role": "system", "content": "Answer."}, {"role": "user", "content": event["text"]}]
            first: Any = await model.chat.completions.create(model="stand-in", messages=messages, tools=TOOLS)
            call = first.choices[0].message.tool_calls[0]
            text = (skills / json.loads(call.function.arguments)["name"] / "SKILL.md").read_text()
            messages.append(first.choices[0].message.model_dump(exclude_none=True))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
            second = await model.chat.completions.create(model="stand-in", messages=messages, tools=TOOLS)
            reply = second.choices[0].message.content
            await slack.chat_postMessage(channel=event["channel"], thread_ts=event["ts"], text=reply)

        await AsyncSocketModeHandler(app).start_async()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
