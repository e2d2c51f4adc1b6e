"""Changes to messages, and the events that Slack sends about them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from adapters.sandbox.delivery import PayloadDelivery
from adapters.sandbox.records import Json, SandboxChannel, SandboxMessage, new_id
from adapters.sandbox.workspace import APP, Workspace


class EventEmitter:
    def __init__(self, workspace: Workspace, delivery: PayloadDelivery) -> None:
        self.mention_as: Sequence[str] = ("app_mention", "message")  # Slack sends both, in either order
        self._workspace = workspace
        self._delivery = delivery
        self._muted = False

    @contextmanager
    def muted(self) -> Iterator[None]:
        """The bot is told of nothing that happens in this block, as when it is down for longer than Slack retries."""
        self._muted = True
        try:
            yield
        finally:
            self._muted = False

    def emit(self, event: Json, room: SandboxChannel | None = None) -> None:
        if self._muted:
            return
        team = self._workspace.team
        installation = {"enterprise_id": None, "team_id": team, "user_id": self._workspace.bot, "is_bot": True}
        payload = {
            "type": "event_callback",
            "token": "unused",
            "team_id": team,
            "api_app_id": APP,
            "event": {"event_ts": event.get("ts") or self._workspace.next_ts(), **event},
            "event_id": new_id("Ev"),
            "event_time": int(time.time()),
            "authorizations": [installation | {"is_enterprise_install": False}],
            "is_ext_shared_channel": bool(room and room.shared),
        }
        self._delivery.start(payload)

    def posted(self, message: SandboxMessage) -> None:
        if not self._hears(message):
            return
        for kind in self.mention_as if self._mentions_bot(message) else ("message",):
            if kind == "app_mention":
                self._mention(message)
            else:
                self._message(message.room, message.wire(self._workspace.origin))

    def change(self, message: SandboxMessage, body: Json) -> None:
        origin = self._workspace.origin
        heard = self._hears(message)
        previous = message.wire(origin)
        message.body = body
        self._workspace.save_message(message)
        if heard:
            self._hidden(message.room, "message_changed", message=message.wire(origin), previous_message=previous)
            if self._mentions_bot(message) and "app_mention" in self.mention_as:
                self._mention(message)

    def delete(self, message: SandboxMessage) -> None:
        previous = message.wire(self._workspace.origin)
        self._workspace.remove_files(message)
        if not message.only_for and message.room.replies.get(message.ts):
            tombstone = {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}
            self.change(message, {"type": "message", "ts": message.ts, "hidden": True, **tombstone})
            return
        self._workspace.remove(message)
        if self._hears(message):
            self._hidden(message.room, "message_deleted", deleted_ts=message.ts, previous_message=previous)

    def _hears(self, message: SandboxMessage) -> bool:
        """Whether the bot is told of this message. It is told of its own too."""
        return self._workspace.bot in message.room.members and not message.only_for

    def _mentions_bot(self, message: SandboxMessage) -> bool:
        bot, text = self._workspace.bot, message.body.get("text", "")
        return message.room.kind != "im" and message.user != bot and (f"<@{bot}>" in text or f"<@{bot}|" in text)

    def _mention(self, message: SandboxMessage) -> None:
        event = message.wire(self._workspace.origin) | {"type": "app_mention", "channel": message.channel}
        if message.room.shared and "team" in event:
            # Here `team` can be the installation's own, even for an outsider.
            event |= {"user_team": event["team"], "source_team": event["team"], "team": self._workspace.team}
        if message.files:
            event = {key: value for key, value in event.items() if key not in ("subtype", "team")}
        self.emit(event, message.room)

    def _hidden(self, room: SandboxChannel, subtype: str, **fields: object) -> None:
        event = {"type": "message", "subtype": subtype, "hidden": True, "ts": self._workspace.next_ts()}
        self._message(room, event | fields)

    def _message(self, room: SandboxChannel, event: Json) -> None:
        self.emit(event | {"channel": room.id, "channel_type": room.kind}, room)
