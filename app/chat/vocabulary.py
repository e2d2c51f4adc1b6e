"""The words of chat, and what the bot needs from a chat service."""

from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Protocol

from app.chat.layout import Card


class ChatError(Exception):
    """A call to the chat service has failed."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code  # the service's own short word for the cause


class ChatUnavailableError(ChatError):
    """Trouble that may pass, and so never a no. Stored work lets it through to the worker, which waits."""


class ChatRefusedError(ChatError):
    """The service's own answer, and a definite one."""


class UnreadableFileError(ChatRefusedError):
    """A file that cannot be read. The message is a clause for people, such as "it is a PDF"."""


class Role(StrEnum):
    MEMBER = "member"
    GUEST = "guest"
    EXTERNAL = "outsider"
    BOT = "bot"


@dataclass(frozen=True, slots=True)
class Actor:
    id: str
    name: str
    role: Role
    via_app: bool = False  # an app posted in their name, and anything may have made it do so
    zone: str = "UTC"  # the name of their time zone


@dataclass(frozen=True, slots=True)
class Channel:
    id: str
    name: str
    kind: Literal["channel", "dm", "group_dm"]
    shared: bool = False  # with another organisation
    joined: bool = True  # by the bot
    private: bool = False
    archived: bool = False


@dataclass(frozen=True, slots=True)
class Place:
    channel: str
    thread: str | None = None


PICTURE, CANVAS = "an image", "a canvas"  # values of `File.not_text`, which is stored


@dataclass(frozen=True, slots=True)
class File:
    id: str
    name: str
    url: str | None = None
    not_text: str | None = None  # what it is instead, such as "a PDF"
    size: int = 0  # in bytes, if known
    linked: bool = False  # the message only points to it, so its readers may have no right to it


@dataclass(frozen=True, slots=True)
class Message:
    channel: str
    ts: str
    thread: str  # its own `ts` when it starts one
    author: str
    text: str
    addressed: bool  # it mentions the bot, or is a DM
    bot_ids: tuple[str, ...] = ()  # every id of the bot or app that posted it, its bot's id first
    foreign: bool = False  # it carries a file, a forward or an unfurl
    shared: bool = False
    answers_us: bool = False  # its thread starts with a post of ours
    files: tuple[File, ...] = ()
    green: bool = False  # the colour that alerting tools give to what is over
    stopped_work: bool = False  # so it is no question, whatever else it says
    for_others: bool = False  # it opens by mentioning someone else, and does not mention the bot
    kind: Literal["message"] = "message"


@dataclass(frozen=True, slots=True)
class PostingBot:
    ids: tuple[str, ...]  # its bot's id first
    name: str
    posts: int


@dataclass(frozen=True, slots=True)
class ThreadMessage:
    """A message of a thread, as read back."""

    ts: str
    author: str
    text: str
    bot_name: str | None = None
    ours: bool = False
    foreign: bool = False
    files: tuple[File, ...] = ()
    reported: str = ""  # of a post of ours: what code wrote, but for small print and buttons. `text` is the rest
    edited: str | None = None  # when, as a `ts`
    replies: int = 0
    last_reply: str | None = None  # its `ts`
    after_gap: bool = False  # the thread is so long that messages before this one were not fetched


def with_file_names(text: str, files: Iterable[File]) -> str:
    return "\n".join(filter(None, [text, *(f"[file: {file.name}]" for file in files if not file.linked)]))


@dataclass(frozen=True, slots=True)
class Click:
    id: str
    user: str
    action: str  # this and the next: as an `Action` has its key and its value
    value: str
    place: Place | None  # none in a form or on the Home tab
    ts: str | None

    @property
    def key(self) -> str:
        """The key of the work that it stores."""
        return f"click:{self.user}:{self.id}"


@dataclass(frozen=True, slots=True)
class Command:
    id: str
    user: str
    channel: str
    words: tuple[str, ...]  # a channel is spelled `#` and its id


@dataclass(frozen=True, slots=True)
class Submission:
    id: str
    user: str
    action: str
    value: str
    typed: dict[str, str]  # by the id of each field
    reason: str | None = None  # what was typed as `reason`, once `Dispatch` has masked its credentials

    @property
    def key(self) -> str:
        """The key of the work that it stores."""
        return f"form:{self.user}:{self.id}"


class Directory(Protocol):
    """Who and what is in the workspace. `fresh` passes over any cache."""

    @property
    def team(self) -> str: ...

    async def actor(self, user: str, *, fresh: bool = False) -> Actor: ...

    async def group(self, group: str, *, fresh: bool = False) -> frozenset[str]: ...

    async def channel(self, channel: str, *, fresh: bool = False) -> Channel: ...

    async def channels_of(self, user: str, *, fresh: bool = False) -> frozenset[str]:
        """The channels that this person is in, without those that are archived."""

    async def own_channels(self) -> list[Channel]:
        """The channels that the bot is in, without those that are archived."""

    async def members(self, channel: str, *, fresh: bool = False) -> frozenset[str]: ...

    async def id_of(self, handle: str) -> str | None:
        """The id of the group, or else of the person, that an @handle names."""

    async def dm_with(self, user: str) -> str: ...

    async def with_names(self, text: str) -> str:
        """The text with the ids of people and channels spelled as their names."""


@dataclass(slots=True)
class Working:
    answer_follows: bool = True  # in the same thread, which ends the sign of work by itself


class Chat(Protocol):
    def pages(self, card: Card) -> list[Card]:
        """The card as one or more messages."""

    async def post(self, place: Place, page: Card, key: str, *, maybe_sent: bool, for_review: bool) -> list[str]:
        """Posts the page and gives its `ts`. If `maybe_sent` and messages already have this key, gives theirs."""

    async def posted(self, place: Place, key: str) -> list[str]:
        """The `ts` of each of our messages that has this key, oldest first."""

    async def update(self, channel: str, ts: str, card: Card) -> None: ...

    async def delete(self, channel: str, ts: str) -> None: ...

    async def post_ephemeral(self, place: Place | None, user: str, card: Card) -> None:
        """Shows the card to one person only: there if that can be done, otherwise by DM."""

    async def upload(self, place: Place, name: str, text: str) -> str:
        """Posts the text as a file, and gives the file's id."""

    async def uploaded(self, place: Place, ending: str, *, near: str | None = None) -> list[str]:
        """The ids of our files there whose names end so. In a channel, it looks back from the message `near`."""

    async def delete_file(self, file: str) -> None: ...

    async def describe(self, file: File, channel: str) -> File:
        """The file with all that its message left out. Raises `UnreadableFileError` if it is not for this channel."""

    async def download(self, file: File, limit: int) -> bytes:
        """A described file's first bytes: over `limit` if it has more. A canvas comes as Markdown."""

    async def thread(self, channel: str, thread: str) -> list[ThreadMessage]:
        """The thread that has this message, oldest first. Of thousands it has the first and the latest."""

    async def latest(self, channel: str, most: int) -> list[ThreadMessage]:
        """The channel's latest messages without their replies, oldest first."""

    async def has_only_members(self, channel: str) -> bool:
        """Whether it surely has no guest and no outsider."""

    async def bots_in(self, channel: str) -> list[PostingBot]:
        """The other bots among the authors of its latest messages, the busiest first."""

    async def show_home(self, user: str, card: Card) -> None: ...

    def link(self, channel: str, ts: str, thread: str | None) -> str: ...

    def place_of(self, link: str) -> Place | None:
        """Where a link leads, if it is one to a channel or a message."""

    def working(self, place: Place, ts: str, *, resumed: bool, asked: bool) -> AbstractAsyncContextManager[Working]:
        """Shows that the message is being worked on while the block runs. If `resumed`, that may show already.

        Unless it plainly `asked` for an answer, only slow work shows.
        """
