"""Everything that the workspace holds, indexed so that posting never scans."""

import asyncio
import base64
import bisect
import contextlib
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from adapters.sandbox.journal import Journal
from adapters.sandbox.records import Json, SandboxChannel, SandboxFile, SandboxMessage, User, View, new_id

TEAM = "T0SANDBOX"
OTHER_TEAM = "T0OUTSIDE"
APP = "A0SKILLBOOK"
BOT, BOT_ID = "U0SKILLBOOK", "B0SKILLBOOK"
APPROVER, MEMBER, MEMBER2, GUEST = PEOPLE = "U0APPROVER", "U0MEMBER", "U0MEMBER2", "U0GUEST"
ONCALL, SUPPORT = "C0ONCALL", "C0SUPPORT"
STATUS_SECONDS = 120


class Workspace:
    def __init__(self, team: str, bot: str, state_file: Path | None) -> None:
        self.team = team
        self.bot = bot
        self.origin = "http://127.0.0.1"
        self.users: dict[str, User] = {}
        self.channels: dict[str, SandboxChannel] = {}
        self.groups: dict[str, list[str]] = {}
        self.group_handles: dict[str, str] = {}
        self.files: dict[str, SandboxFile] = {}
        self.names: dict[str, str] = {}
        self.handles: dict[str, str] = {}
        self.ephemerals: defaultdict[str, list[SandboxMessage]] = defaultdict(list)
        self.statuses: dict[tuple[str, str], tuple[str, float]] = {}
        self.modals: defaultdict[str, list[View]] = defaultdict(list)
        self.homes: dict[str, View] = {}
        self.version = 0
        self._direct: dict[frozenset[str], SandboxChannel] = {}
        self._watchers: dict[object, asyncio.Event] = {}
        self._clock = 0
        self._journal: Journal | None = None
        self._add_defaults()
        if state_file:
            journal = Journal(state_file)
            self._restore(journal.load())
            self._journal = journal

    def next_ts(self) -> str:
        self._clock = max(self._clock + 1, time.time_ns() // 1000)
        return f"{self._clock // 1_000_000}.{self._clock % 1_000_000:06}"

    def save_user(self, user: User) -> None:
        self.users[user.id] = user
        self._name("@", user.name, user.id)
        self._record("user", user.id, asdict(user))

    def save_channel(self, channel: SandboxChannel) -> None:
        self.channels[channel.id] = channel
        if channel.kind in ("im", "mpim"):
            self._direct[frozenset(channel.members)] = channel
        else:
            self._name("#", channel.name, channel.id)
        facts = {key: getattr(channel, key) for key in ("id", "name", "first_id", "kind", "shared", "archived")}
        self._record("channel", channel.first_id, facts | {"members": sorted(channel.members)})

    def save_group(self, group: str, members: list[str], handle: str | None = None) -> None:
        self.groups[group] = members
        self.group_handles |= {group: handle} if handle else {}
        self._record("group", group, [group, members, self.group_handles.get(group)])

    def save_file(self, file: SandboxFile) -> SandboxFile:
        self.files[file.id] = file
        if self._journal:
            self._record("file", file.id, asdict(file) | {"content": base64.b64encode(file.content).decode()})
        return file

    def direct(self, users: Iterable[str]) -> SandboxChannel:
        """The bot's conversation with these people, opened if need be."""
        members = frozenset({self.bot, *users})
        if members not in self._direct:
            others = sorted(members - {self.bot})
            kind, key = ("im", "D" + others[0][1:]) if len(others) == 1 else ("mpim", new_id("C"))
            self.save_channel(SandboxChannel(key, "directmessage" if kind == "im" else "mpdm", key, kind, set(members)))
        return self._direct[members]

    def post(
        self, room: SandboxChannel, body: Json, thread: str | None, files: Iterable[SandboxFile] = ()
    ) -> SandboxMessage:
        body = {"type": "message", "ts": self.next_ts(), **body}
        # As in Slack, a reply to a root that is gone lands in the channel.
        if thread and (parent := room.messages.get(thread)):
            root = room.messages.get(parent.thread, parent)
            body |= {"thread_ts": root.ts, "parent_user_id": root.user}
        message = SandboxMessage(room, body, list(files))
        self.save_message(message)
        return message

    def post_ephemeral(self, room: SandboxChannel, user: str, body: Json, thread: str | None) -> SandboxMessage:
        body = {"type": "message", "ts": self.next_ts(), **body} | ({"thread_ts": thread} if thread else {})
        message = SandboxMessage(room, body, only_for=user)
        self.ephemerals[user].append(message)
        self.touch()
        return message

    def save_message(self, message: SandboxMessage) -> None:
        room = message.room
        if message.only_for:
            self.touch()
            return
        if message.ts not in room.messages:
            for index in self._indexes(message):
                bisect.insort(index, message.ts)
        room.messages[message.ts] = message
        saved = {"channel": room.first_id, "body": message.body, "files": [file.id for file in message.files]}
        self._record("message", f"{room.first_id}/{message.ts}", saved)
        self.touch((room.first_id, message.thread))

    def remove(self, message: SandboxMessage) -> None:
        if message.only_for:
            self.ephemerals[message.only_for] = [m for m in self.ephemerals[message.only_for] if m is not message]
            self.touch()
            return
        del message.room.messages[message.ts]
        for index in self._indexes(message):
            del index[bisect.bisect_left(index, message.ts)]
        self._record("message", f"{message.room.first_id}/{message.ts}", None)

    def remove_files(self, message: SandboxMessage) -> None:
        for file in message.files:
            self.files.pop(file.id, None)
            self._record("file", file.id, None)
        message.files = []

    def thread(self, room: SandboxChannel, root: str) -> list[SandboxMessage]:
        return [room.messages[ts] for ts in (root, *room.replies.get(root, ())) if ts in room.messages]

    def status(self, channel: str, thread: str) -> str:
        text, since = self.statuses.get((channel, thread), ("", 0.0))
        return text if time.monotonic() - since < STATUS_SECONDS else ""

    def touch(self, topic: object = None) -> None:
        self.version += 1
        if watcher := self._watchers.pop(topic, None):
            watcher.set()

    async def changed(self, seconds: float, topic: object = None) -> None:
        """Returns at the next change, or after `seconds`. A topic narrows it to one thread."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._watchers.setdefault(topic, asyncio.Event()).wait()

    def _indexes(self, message: SandboxMessage) -> list[list[str]]:
        room = message.room
        if message.thread == message.ts:
            return [room.timeline]
        replies = room.replies.setdefault(message.thread, [])
        return [replies, room.timeline] if message.body.get("subtype") == "thread_broadcast" else [replies]

    def _name(self, sigil: str, name: str, target: str) -> None:
        self.names[target] = name
        self.handles[sigil + name.lower()] = target

    def _record(self, table: str, key: str, value: Any) -> None:
        if self._journal:
            self._journal.write(table, key, value)
        self.touch()

    def _add_defaults(self) -> None:
        self.save_user(User(self.bot, "skillbook", self.team, bot_id=BOT_ID))
        for person in PEOPLE:
            self.save_user(User(person, person[2:].lower(), self.team, guest=person == GUEST))
            self.direct([person])
        for channel in (ONCALL, SUPPORT):
            self.save_channel(SandboxChannel(channel, channel[2:].lower(), channel, members={self.bot, *PEOPLE}))

    def _restore(self, records: list[tuple[str, Any]]) -> None:
        for table, value in records:
            if table == "user":
                self.save_user(User(**value))
            elif table == "group":
                self.save_group(*value)
            elif table == "file":
                self.save_file(SandboxFile(**value | {"content": base64.b64decode(value["content"])}))
            elif table == "channel":
                self.channels.pop(value["first_id"], None)
                self.save_channel(SandboxChannel(**value | {"members": set(value["members"])}))
        rooms = {room.first_id: room for room in self.channels.values()}
        for value in (value for table, value in records if table == "message"):
            files = [self.files[file] for file in value["files"] if file in self.files]
            self.save_message(SandboxMessage(rooms[value["channel"]], value["body"], files))
            self._clock = max(self._clock, int(value["body"]["ts"].replace(".", "")))  # the clock may have gone back
