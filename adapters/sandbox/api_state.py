"""What the Web API's methods work on, and the records that they keep for tests."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from adapters.sandbox.errors import SlackError
from adapters.sandbox.events import EventEmitter
from adapters.sandbox.faults import Faults
from adapters.sandbox.pings import pinged
from adapters.sandbox.records import Json, SandboxChannel, SandboxFile, SandboxMessage
from adapters.sandbox.sockets import Sockets
from adapters.sandbox.workspace import APP, BOT_ID, Workspace


@dataclass(frozen=True)
class Ping:
    message: SandboxMessage
    who: frozenset[str]


@dataclass
class ResponseUrl:
    room: SandboxChannel
    user: str
    source: SandboxMessage | None
    issued: float
    uses: int = 0


@dataclass(repr=False)
class ApiState:
    workspace: Workspace
    events: EventEmitter
    sockets: Sockets
    faults: Faults
    scopes: list[str]
    posts: list[SandboxMessage] = field(default_factory=list)
    pings: list[Ping] = field(default_factory=list)
    trigger_seconds: float = 3.0
    triggers: dict[str, tuple[str, float] | None] = field(default_factory=dict)
    response_urls: dict[str, ResponseUrl] = field(default_factory=dict)
    uploads: dict[str, SandboxFile] = field(default_factory=dict)  # begun, and not yet completed

    def need(self, scope: str) -> None:
        if scope not in self.scopes:
            raise SlackError("missing_scope", scope)

    def room(self, channel: str, *, member: bool = False) -> SandboxChannel:
        room = self.workspace.channels.get(channel)
        inside = room is not None and self.workspace.bot in room.members
        if room is None or (room.kind != "channel" and not inside):
            raise SlackError("channel_not_found")
        if member and not inside:
            raise SlackError("not_in_channel")
        return room

    def message(self, channel: str, ts: str) -> SandboxMessage:
        if (message := self.room(channel).messages.get(ts)) is None:
            raise SlackError("message_not_found")
        return message

    def file(self, key: str) -> SandboxFile:
        if (file := self.workspace.files.get(key)) is None:
            raise SlackError("file_not_found")
        if file.deleted:
            raise SlackError("file_deleted")
        return file

    def post(
        self, room: SandboxChannel, content: Json, thread: str | None, files: Sequence[SandboxFile] = ()
    ) -> SandboxMessage:
        message = self.workspace.post(room, self._signed(content), thread, files)
        self.workspace.statuses.pop((room.id, message.thread), None)
        self.posts.append(message)
        self.note_pings(message)
        self.events.posted(message)
        return message

    def post_ephemeral(self, room: SandboxChannel, user: str, content: Json, thread: str | None) -> SandboxMessage:
        return self.workspace.post_ephemeral(room, user, self._signed(content), thread)

    def note_pings(self, message: SandboxMessage) -> None:
        if who := pinged(message.body):
            self.pings.append(Ping(message, who))

    def new_trigger(self, user: str) -> str:
        trigger = f"{int(time.time())}.{secrets.token_hex(12)}"
        self.triggers[trigger] = (user, time.monotonic())
        return trigger

    def spend_trigger(self, trigger: str) -> str:
        if trigger not in self.triggers:
            raise SlackError("invalid_trigger_id")
        if (issued := self.triggers[trigger]) is None:
            raise SlackError("exchanged_trigger_id")
        if time.monotonic() - issued[1] > self.trigger_seconds:
            raise SlackError("expired_trigger_id")
        self.triggers[trigger] = None
        return issued[0]

    def new_response_url(self, room: SandboxChannel, user: str, source: SandboxMessage | None = None) -> str:
        key = secrets.token_urlsafe(16)
        self.response_urls[key] = ResponseUrl(room, user, source, time.monotonic())
        return f"{self.workspace.origin}/slack/respond/{key}"

    def _signed(self, content: Json) -> Json:
        profile = {"id": BOT_ID, "app_id": APP, "name": "Skillbook"}
        sender = {"user": self.workspace.bot, "bot_id": BOT_ID, "app_id": APP, "team": self.workspace.team}
        return sender | {"bot_profile": profile} | content
