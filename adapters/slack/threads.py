"""Reads a conversation back from Slack."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

from adapters.slack.blocks import REPORT
from adapters.slack.files import files_of
from adapters.slack.text_in import has_foreign_content, message_text, without_address
from adapters.slack.web_api import Identity, Json, WebApi
from app.chat.vocabulary import ChatRefusedError, Place, PostingBot, ThreadMessage, with_file_names

POST = "skillbook_post"
REVIEW = "skillbook_review"  # a post that shows someone's unapproved text
ASKING = (None, "bot_message", "thread_broadcast", "file_share")  # the subtypes that can start a turn
SPOKEN = (*ASKING, "me_message")
WHOLE_THREAD = 2000  # replies; to page through more would use up the calls that other threads need
_LAST_REPLIES = 300
_SPANS = 12
_RECENT_PAGES = 5


async def thread(api: WebApi, channel: str, ts: str) -> list[ThreadMessage]:
    found = await replies(api, channel, ts)
    if found and (root := found[0].get("thread_ts", ts)) != ts:  # asked for a reply, Slack gives only that
        found = await replies(api, channel, root)
    messages = _spoken(found, api.me)
    if found and _is_long(found[0]):
        return [each if each.ts == found[0]["ts"] else replace(each, after_gap=True) for each in messages]
    return messages


async def latest(api: WebApi, channel: str, most: int) -> list[ThreadMessage]:
    found: list[ThreadMessage] = []
    pages = api.pages("conversations.history", "messages", channel=channel)
    for _ in range(_RECENT_PAGES):
        found += _spoken(await anext(pages, []), api.me) if len(found) < most else []
    return found[:most][::-1]


async def replies(api: WebApi, channel: str, thread: str) -> list[Json]:
    """A thread, oldest first. Of a long one, only its first message and its latest."""
    by_ts: dict[str, Json] = {}  # the root can come on every page
    asked: Json = {"channel": channel, "ts": thread, "include_all_metadata": True}
    async for page in api.pages("conversations.replies", "messages", **asked):
        by_ts |= {message["ts"]: message for message in page}
        if _is_long(root := by_ts.get(thread, {})):
            by_ts = {message["ts"]: message for message in [root, *await _last_replies(api, root, asked)]}
            break
    return [by_ts[ts] for ts in sorted(by_ts)]


def _is_long(root: Json) -> bool:
    return bool(root.get("reply_count", 0) > WHOLE_THREAD)


async def _last_replies(api: WebApi, root: Json, asked: Json) -> list[Json]:
    """Slack pages a thread only from its start, so this tries spans of time, back from its end."""
    found: dict[str, Json] = {}
    end, until, crowded = Decimal(root["latest_reply"]), None, None  # from `crowded` on, there are too many for a page
    span = (end - Decimal(root["ts"])) * 2 * _LAST_REPLIES / root["reply_count"]
    for _ in range(_SPANS):
        since = f"{max(end - span, Decimal(root['ts'])):.6f}"
        between = {"oldest": since, "latest": until, "inclusive": True}
        page, whole = await api.first("conversations.replies", "messages", 1, **asked, **between)
        if whole:
            found |= {message["ts"]: message for message in page}
            end, until = Decimal(since), since
        else:
            crowded = max((Decimal(message["ts"]) for message in page), default=Decimal(since))
        if len(found) > _LAST_REPLIES:
            break
        span = (end - crowded) / 2 if crowded else span * 8
    return list(found.values())


async def our_posts(api: WebApi, place: Place, latest: str | None = None) -> list[Json]:
    """Our posts in a thread, or in a channel those not long before `latest` or now, newest first."""
    found: list[Json] = []
    with suppress(ChatRefusedError):
        found = (await replies(api, place.channel, place.thread))[::-1] if place.thread else []
    if not found or found[-1].get("subtype") == "tombstone":  # a reply to a deleted message can land in the channel
        with suppress(ChatRefusedError):
            pages = api.pages(
                "conversations.history", "messages", channel=place.channel, latest=latest, include_all_metadata=True
            )
            for _ in range(_RECENT_PAGES):
                found += await anext(pages, [])
    return [message for message in found if is_ours(message, api.me)]


def bot_ids(message: Json) -> tuple[str, ...]:
    ids = (message.get("bot_id"), message.get("user"), message.get("app_id"), message.get("workflow_id"))
    return tuple(filter(None, ids)) if message.get("bot_id") else ()


def bots_among(messages: list[Json], me: Identity) -> list[PostingBot]:
    posts = [each for each in messages if each.get("bot_id") and not is_ours(each, me)]
    latest = {each["bot_id"]: each for each in reversed(posts)}
    counts = Counter(each["bot_id"] for each in posts).most_common()
    return [PostingBot(bot_ids(latest[bot]), _bot_name(latest[bot]), count) for bot, count in counts]


def _bot_name(message: Json) -> str:
    return str(message.get("username") or (message.get("bot_profile") or {}).get("name") or "An app")


def is_ours(message: Json, me: Identity) -> bool:
    return message.get("user") == me.user or bool(me.bot and message.get("bot_id") == me.bot)


def _spoken(messages: list[Json], me: Identity) -> list[ThreadMessage]:
    read = []
    for each in (each for each in messages if each.get("subtype") in SPOKEN):
        message = _ours(each, me) if is_ours(each, me) else _theirs(each, me)
        read.append(replace(message, replies=each.get("reply_count", 0), last_reply=each.get("latest_reply")))
    return read


def _ours(message: Json, me: Identity) -> ThreadMessage:
    """A post without its small print and buttons, and with its prose apart from what code wrote."""
    prose: list[Json] = []
    reports: list[Json] = []
    for block in message.get("blocks") or ():
        if block.get("type") == "section" or block.get("block_id", "").startswith(REPORT):
            reports.append(block | {"accessory": None})
        elif block.get("type") not in ("context", "actions"):
            prose.append(block)
    text = message_text({"blocks": prose} if message.get("blocks") else message)
    unapproved = bool(message.get("files")) or (message.get("metadata") or {}).get("event_type") == REVIEW
    files, reported = files_of({"files": message.get("files")}), message_text({"blocks": reports})  # not its links
    return ThreadMessage(message["ts"], me.user, text, ours=True, foreign=unapproved, files=files, reported=reported)


def _theirs(message: Json, me: Identity) -> ThreadMessage:
    author, files = message.get("user") or message.get("bot_id") or "", files_of(message)
    text = with_file_names(without_address(message_text(message), me.user), files)
    is_bot, foreign = message.get("bot_id") or not message.get("user"), has_foreign_content(message)
    bot_name, edited = _bot_name(message) if is_bot else None, (message.get("edited") or {}).get("ts")
    return ThreadMessage(message["ts"], author, text, bot_name, foreign=foreign, files=files, edited=edited)
