"""What a workspace is made of."""

import secrets
import time
from dataclasses import dataclass, field
from typing import Any

from adapters.sandbox.blocks import controls, visible_text
from adapters.sandbox.file_types import CANVAS, file_type

Json = dict[str, Any]


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(5).upper()


@dataclass
class User:
    id: str
    name: str
    team: str
    guest: bool = False
    deleted: bool = False
    bot_id: str | None = None
    tz: str = "UTC"

    def wire(self) -> Json:
        title = self.name.capitalize()
        profile = {"real_name": title, "display_name": self.name, "team": self.team}
        return {
            "id": self.id,
            "team_id": self.team,
            "name": self.name,
            "real_name": title,
            "deleted": self.deleted,
            "tz": self.tz,
            "is_bot": self.bot_id is not None,
            "is_admin": False,
            "is_restricted": self.guest,
            "is_ultra_restricted": False,
            "profile": profile | ({"bot_id": self.bot_id} if self.bot_id else {}),
        }


@dataclass(eq=False)
class SandboxChannel:
    id: str
    name: str
    first_id: str
    kind: str = "channel"  # Slack's channel_type: channel, group (private), im or mpim
    members: set[str] = field(default_factory=set)
    shared: bool = False
    archived: bool = False
    messages: dict[str, "SandboxMessage"] = field(default_factory=dict, repr=False)
    timeline: list[str] = field(default_factory=list, repr=False)
    replies: dict[str, list[str]] = field(default_factory=dict, repr=False)

    def wire(self, bot: str) -> Json:
        shape: Json = {"id": self.id, "is_archived": self.archived, "is_im": self.kind == "im", "is_org_shared": False}
        if self.kind == "im":
            return shape | {"user": min(self.members - {bot}, default=bot)}
        return shape | {
            "name": self.name,
            "name_normalized": self.name,
            "is_channel": True,
            "is_group": False,
            "is_mpim": self.kind == "mpim",
            "is_private": self.kind != "channel",
            "is_member": bot in self.members,
            "is_shared": self.shared,
            "is_ext_shared": self.shared,
        }


@dataclass
class SandboxFile:
    id: str
    name: str
    user: str
    content: bytes = field(default=b"", repr=False)
    title: str = ""
    deleted: bool = False

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    def wire(self, origin: str, *, shared: bool = False) -> Json:
        if self.deleted:
            return {"id": self.id, "mode": "tombstone"}
        if shared:  # in a channel with another organisation, the app has to ask for the rest
            return {"id": self.id, "mode": "file_access", "file_access": "check_file_info"}
        kind = file_type(self.name)
        return {
            "id": self.id,
            "name": self.name,
            "title": self.title or self.name.removesuffix(".canvas"),
            "user": self.user,
            "size": len(self.content),
            **kind._asdict(),
            "file_access": "visible",
            "permalink": f"{origin}/{'docs/T0SANDBOX' if kind is CANVAS else 'sandbox/files'}/{self.id}",
            "url_private": f"{origin}/slack/files/{self.id}",
            "url_private_download": f"{origin}/slack/files/{self.id}?download=1",
        }


class _Surface:
    """Something that shows blocks. `body` is Slack's own shape."""

    body: Json

    @property
    def blocks(self) -> list[Json]:
        return list(self.body.get("blocks") or [])

    @property
    def text(self) -> str:
        """What a person would read. A message's notification text is `body["text"]`."""
        return visible_text(self.blocks, self.body.get("text", ""), self.body.get("attachments") or [])

    @property
    def buttons(self) -> list[str]:
        return [element["text"]["text"] for _, element in controls(self.blocks) if element["type"] == "button"]


@dataclass(eq=False)
class SandboxMessage(_Surface):
    """A live message: a later update shows through it."""

    room: SandboxChannel = field(repr=False)
    body: Json
    files: list[SandboxFile] = field(default_factory=list)
    only_for: str | None = None
    at: float = field(default_factory=time.monotonic, repr=False)

    @property
    def channel(self) -> str:
        return self.room.id

    @property
    def ts(self) -> str:
        return str(self.body["ts"])

    @property
    def thread(self) -> str:
        """The `ts` of its thread's root, which is its own when it is at the top level."""
        return str(self.body.get("thread_ts") or self.ts)

    @property
    def user(self) -> str:
        return str(self.body.get("user", ""))

    @property
    def metadata(self) -> Json:
        return dict(self.body.get("metadata") or {})

    @property
    def reactions(self) -> list[str]:
        return [reaction["name"] for reaction in self.body.get("reactions", ())]

    def wire(self, origin: str, *, metadata: bool = True) -> Json:
        shape = dict(self.body)
        if replies := self.room.replies.get(self.ts):
            shape |= {"thread_ts": self.ts, "reply_count": len(replies), "latest_reply": replies[-1]}
        if "metadata" in shape and not metadata:
            shape["metadata"] = {"event_type": shape["metadata"]["event_type"]}
        if self.files:
            shape["files"] = [file.wire(origin, shared=self.room.shared) for file in self.files]
        return shape


@dataclass(eq=False)
class View(_Surface):
    """A modal or a Home tab, with what its person has typed into it."""

    user: str
    body: Json
    typed: dict[tuple[str, str], Any] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return str(self.body["id"])

    @property
    def title(self) -> str:
        return str(self.body.get("title", {}).get("text", ""))

    @property
    def inputs(self) -> list[tuple[Json, Json]]:
        return [(block, element) for block, element in controls(self.blocks) if block["type"] == "input"]

    @property
    def values(self) -> dict[str, Any]:
        """What each input holds, by its label."""
        return {block["label"]["text"]: self.value(block, element) for block, element in self.inputs}

    def value(self, block: Json, element: Json) -> Any:
        key = (block["block_id"], element["action_id"])
        if key in self.typed:
            return self.typed[key]
        if "initial_option" in element:
            return element["initial_option"]["value"]
        if "initial_options" in element:
            return [option["value"] for option in element["initial_options"]]
        return next((value for name, value in element.items() if name.startswith("initial_")), None)
