"""Drives the sandbox as people who write messages, and reads what came of them."""

import asyncio
import copy
import inspect
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from adapters.sandbox import mrkdwn
from adapters.sandbox.admin_driver import AdminDriver
from adapters.sandbox.delivery import Receipt
from adapters.sandbox.errors import Impossible
from adapters.sandbox.records import Json, SandboxChannel, SandboxFile, SandboxMessage, new_id
from adapters.sandbox.workspace import MEMBER, ONCALL

T = TypeVar("T")
Files = Mapping[str, bytes | str]


class MessageDriver(AdminDriver):
    async def say(
        self,
        text: str = "",
        *,
        user: str = MEMBER,
        channel: str = ONCALL,
        thread: SandboxMessage | str | None = None,
        files: Files | None = None,
        blocks: Sequence[Json] = (),
        attachments: Sequence[Json] = (),
        bot_id: str | None = None,
        bot_name: str = "",
        app: str | None = None,
        broadcast: bool = False,
        raw: bool = False,
    ) -> SandboxMessage:
        """Posts `text` as typed, or as Slack encodes it with `raw`.

        With `bot_id` it is a webhook's, with no user. With `app` the user posts it through that app.
        """
        if isinstance(thread, SandboxMessage):
            channel, thread = thread.channel, thread.thread
        room = self.room(channel)
        if room.archived:
            raise Impossible(f"#{room.name} is archived.")
        body: Json = {"text": text if raw else mrkdwn.encode(text, self.workspace.handles)}
        if bot_id:
            body |= {"subtype": "bot_message", "bot_id": bot_id, "username": bot_name or bot_id.lower()}
        else:
            body |= self._sender(user, room, body["text"])
        if app:
            body.pop("client_msg_id", None)
            profile = {"id": "B" + app[1:], "app_id": app, "name": app[1:].lstrip("0").lower()}
            body |= {"bot_id": profile["id"], "app_id": app, "bot_profile": profile}
        if files:
            body["subtype"] = "file_share"
        elif broadcast and thread:
            body["subtype"] = "thread_broadcast"
        body |= {key: list(value) for key, value in (("blocks", blocks), ("attachments", attachments)) if value}
        message = self.workspace.post(room, body, thread, self.upload(user, files or {}))
        self.events.posted(message)
        await asyncio.sleep(0)
        return message

    async def mention(self, text: str, **options: Any) -> SandboxMessage:
        """`say`, addressed to the bot."""
        return await self.say(f"<@{self.bot}> {text}", **options)

    async def edit(self, message: SandboxMessage, text: str) -> None:
        text = mrkdwn.encode(text, self.workspace.handles)
        edited = {"user": message.user, "ts": self.workspace.next_ts()}
        self.events.change(message, message.body | {"text": text, "blocks": mrkdwn.rich_text(text), "edited": edited})

    async def delete(self, message: SandboxMessage) -> None:
        if not message.only_for and message.ts not in message.room.messages:
            raise Impossible("That message is already gone.")
        self.events.delete(message)

    async def deliver(self, payload: Json, *, retry: int = 0, adopt: bool = False) -> Receipt:
        """Sends any payload as it is. With `adopt`, the people, channel and message that it names come to exist."""
        payload = self._adopted(copy.deepcopy(payload)) if adopt else payload
        return await self.delivery.start(payload, retry)

    def upload(self, user: str, files: Files) -> list[SandboxFile]:
        contents = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
        return [self.workspace.save_file(SandboxFile(new_id("F"), name, user, data)) for name, data in contents.items()]

    def messages(self, channel: str = ONCALL) -> list[SandboxMessage]:
        """A channel's top level, oldest first."""
        room = self.room(channel)
        return [room.messages[ts] for ts in room.timeline]

    def thread(self, message: SandboxMessage) -> list[SandboxMessage]:
        return self.workspace.thread(message.room, message.thread)

    def answers(self, message: SandboxMessage) -> list[SandboxMessage]:
        """What the bot has posted in this message's thread since it."""
        return [reply for reply in self.thread(message) if reply.user == self.bot and reply.ts > message.ts]

    def ephemerals(self, user: str = MEMBER, channel: str | None = None) -> list[SandboxMessage]:
        return [message for message in self.workspace.ephemerals[user] if channel in (None, message.channel)]

    def status(self, message: SandboxMessage) -> str:
        return self.workspace.status(message.channel, message.thread)

    async def answer(
        self, message: SandboxMessage, containing: str = "", *, button: str = "", timeout: float = 20
    ) -> SandboxMessage:
        """Waits for the first of `answers` that shows this text and has this button."""
        deadline = time.monotonic() + timeout
        while True:
            for reply in self.answers(message):
                if (not containing or containing in reply.text) and (not button or button in reply.buttons):
                    return reply
            if (left := deadline - time.monotonic()) <= 0:
                shown = [reply.text for reply in self.thread(message)]
                raise TimeoutError(f"No such answer in {timeout} s. The thread: {shown}. {self._trouble()}")
            await self.workspace.changed(left, (message.room.first_id, message.thread))

    async def wait_for(self, condition: Callable[[], T | Awaitable[T | None] | None], timeout: float = 20) -> T:
        """Waits until `condition` gives something true, and returns that. It may look outside the sandbox."""
        deadline = time.monotonic() + timeout
        while True:
            result = condition()
            if value := await result if inspect.isawaitable(result) else result:
                return cast(T, value)
            if time.monotonic() > deadline:
                shown = [post.text[:200] for post in self.posts[-3:]]
                raise TimeoutError(f"Still not so after {timeout} s. Last posts: {shown}. {self._trouble()}")
            await asyncio.sleep(0.01)

    async def connected(self, sockets: int = 1, timeout: float = 20) -> None:
        await self.wait_for(lambda: len(self.sockets) >= sockets, timeout)

    async def delivered(self, timeout: float = 20) -> None:
        """Waits until every event so far has been acked or given up."""
        await self.wait_for(lambda: not self.delivery.pending, timeout)

    def _trouble(self) -> str:
        return f"Undelivered: {self.delivery.pending}. Lost: {len(self.delivery.lost)}. Refused: {self.refused[-3:]}"

    def _sender(self, user: str, room: SandboxChannel, text: str) -> Json:
        person = self.person(user)
        if user not in room.members:
            if room.kind != "channel":
                raise Impossible(f"{person.name} is not in {room.id}, which is private.")
            room.members.add(user)
            self.workspace.save_channel(room)
        sender: Json = {"user": user, "team": person.team}
        if person.bot_id:
            profile = {"id": person.bot_id, "name": person.name}
            return sender | {"bot_id": person.bot_id, "app_id": "A" + user[1:], "bot_profile": profile}
        return sender | {"client_msg_id": str(uuid.uuid4())} | ({"blocks": mrkdwn.rich_text(text)} if text else {})

    def _adopted(self, payload: Json) -> Json:
        source = payload.get("event", payload)
        named = (source.get(key) or source.get(f"{key}_id") for key in ("user", "channel"))
        user, channel = (value["id"] if isinstance(value, dict) else value for value in named)
        if user and user not in self.workspace.users:
            self.add_user(user, bot="bot_id" in source, channels=())
        if "trigger_id" in payload and payload["trigger_id"] not in self.backend.triggers:
            payload["trigger_id"] = self.backend.new_trigger(user)
        if not channel:
            return payload
        if channel not in self.workspace.channels:
            self.add_channel(channel, members=())
            self.room(channel).kind = "im" if channel.startswith("D") else "channel"
        room = self.room(channel)
        room.members.update([user] if user else [])
        self.workspace.save_channel(room)
        if "response_url" in payload and not payload["response_url"].startswith(f"{self.origin}/"):
            payload["response_url"] = self.backend.new_response_url(room, user)
        body = source if source.get("type") in ("message", "app_mention") else payload.get("message")
        if body and not body.get("hidden") and body["ts"] not in room.messages:
            if (root := body.get("thread_ts", body["ts"])) != body["ts"] and root not in room.messages:
                made_up = {"type": "message", "ts": root, "user": user, "text": "…"}
                self.workspace.save_message(SandboxMessage(room, made_up))
            self.workspace.save_message(SandboxMessage(room, body | {"type": "message"}))
        return payload
