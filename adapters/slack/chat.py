"""What the bot says and shows in Slack."""

import asyncio
import hashlib
from contextlib import AbstractAsyncContextManager, suppress

from adapters.slack import blocks, files, permalinks, threads
from adapters.slack.activity import Activity
from adapters.slack.directory import SlackDirectory
from adapters.slack.guests import Guests
from adapters.slack.text_out import fallback
from adapters.slack.web_api import BAD_TOKEN, PAUSES_S, Json, WebApi
from app.chat.layout import Card
from app.chat.vocabulary import ChatRefusedError, ChatUnavailableError, File, Place, PostingBot, ThreadMessage, Working

_SHARED_WITHIN_S = 600  # Slack shares an uploaded file in its own time
_BAD_BLOCKS = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long")


class SlackChat:
    def __init__(self, api: WebApi, directory: SlackDirectory, activity: Activity) -> None:
        self._api = api
        self._directory = directory
        self._activity = activity
        self._file_host = files.FileHost(api)
        self._guests = Guests(api, directory)

    def pages(self, card: Card) -> list[Card]:
        return blocks.pages(card)

    async def post(self, place: Place, page: Card, key: str, *, maybe_sent: bool, for_review: bool) -> list[str]:
        metadata = {"event_type": threads.REVIEW if for_review else threads.POST, "event_payload": _tag(key)}
        pauses, markdown = iter(PAUSES_S), True
        while True:
            if maybe_sent and (sent := await self.posted(place, key)):
                return sent
            try:
                return [await self._send(place, page, metadata, markdown)]
            except ChatUnavailableError as error:
                if error.code in BAD_TOKEN or (pause := next(pauses, None)) is None:
                    raise
                maybe_sent = True  # Slack can fail after it has taken a post
                await asyncio.sleep(pause)
            except ChatRefusedError as error:
                if error.code not in _BAD_BLOCKS or not markdown:
                    raise
                markdown = False  # Slack makes many blocks of some Markdown; as rich text it always fits

    async def posted(self, place: Place, key: str) -> list[str]:
        ours, tag = await threads.our_posts(self._api, place), _tag(key)
        return sorted({each["ts"] for each in ours if (each.get("metadata") or {}).get("event_payload") == tag})

    async def update(self, channel: str, ts: str, card: Card) -> None:
        await self._api.call("chat.update", channel=channel, ts=ts, **content(blocks.pages(card)[-1]))

    async def delete(self, channel: str, ts: str) -> None:
        await self._api.call("chat.delete", channel=channel, ts=ts)

    async def post_ephemeral(self, place: Place | None, user: str, card: Card) -> None:
        for page in blocks.pages(card):
            if place:
                with suppress(ChatRefusedError):
                    where = {"channel": place.channel, "thread_ts": place.thread}
                    await self._api.call("chat.postEphemeral", user=user, **where, **content(page))
                    continue
            await self._send(Place(await self._directory.dm_with(user)), page, None, markdown=True)

    async def upload(self, place: Place, name: str, text: str) -> str:
        async with self._file_host.waited_for():
            return await files.upload(self._api, place, name, text)

    async def uploaded(self, place: Place, ending: str, *, near: str | None = None) -> list[str]:
        latest = near and f"{int(near.partition('.')[0]) + _SHARED_WITHIN_S}.000000"
        posts = await threads.our_posts(self._api, place, latest)
        return [file.id for message in posts for file in files.files_of(message) if file.name.endswith(ending)]

    async def delete_file(self, file: str) -> None:
        await self._api.call("files.delete", file=file)

    async def describe(self, file: File, channel: str) -> File:
        return await files.describe(self._api, file, channel)

    async def download(self, file: File, limit: int) -> bytes:
        async with self._file_host.waited_for():
            return await files.download(self._api, file, limit)

    async def thread(self, channel: str, thread: str) -> list[ThreadMessage]:
        return await threads.thread(self._api, channel, thread)

    async def latest(self, channel: str, most: int) -> list[ThreadMessage]:
        return await threads.latest(self._api, channel, most)

    async def has_only_members(self, channel: str) -> bool:
        return await self._guests.surely_none(channel)

    async def bots_in(self, channel: str) -> list[PostingBot]:
        latest = await self._api.call("conversations.history", channel=channel, limit=200)
        return threads.bots_among(latest.get("messages") or [], self._api.me)

    async def show_home(self, user: str, card: Card) -> None:
        await self._api.call("views.publish", user_id=user, view=blocks.home(card))

    def link(self, channel: str, ts: str, thread: str | None) -> str:
        return permalinks.link_to(self._api.me.url, channel, ts, thread)

    def place_of(self, link: str) -> Place | None:
        return permalinks.place_of(self._api.me.url, link)

    def working(self, place: Place, ts: str, *, resumed: bool, asked: bool) -> AbstractAsyncContextManager[Working]:
        return self._activity.shown(place, ts, resumed=resumed, asked=asked)

    async def _send(self, place: Place, page: Card, metadata: Json | None, markdown: bool) -> str:
        posted = await self._api.once(
            "chat.postMessage",
            channel=place.channel,
            thread_ts=place.thread,
            metadata=metadata,
            unfurl_links=False,
            unfurl_media=False,
            **content(page, markdown=markdown),
        )
        return str(posted["ts"])


def _tag(key: str) -> Json:
    # Anyone in the workspace can read metadata, and a key can name a private channel.
    return {"key": hashlib.sha256(key.encode()).hexdigest()[:32]}


def content(page: Card, *, markdown: bool = True) -> Json:
    return {"text": fallback(page.summary), "blocks": blocks.blocks_of(page.parts, markdown=markdown)}
