"""Reads a conversation back from Slack."""

from collections import Counter
from contextlib import suppress

from adapters.slack.blocks import FOOTER
from adapters.slack.files import files_of
from adapters.slack.text_in import has_foreign_content, message_text, without_address
from adapters.slack.web_api import Identity, Json, WebApi
from app.chat.vocabulary import ChatRefusedError, Place, PostingBot, ThreadMessage

POST = "skillbook_post"
REVIEW = "skillbook_review"  # a post that shows someone's unapproved text
ASKING = (None, "bot_message", "thread_broadcast", "file_share")  # the subtypes that can start a turn
SPOKEN = (*ASKING, "me_message")
_RECENT_PAGES = 5


async def replies(api: WebApi, channel: str, thread: str) -> list[Json]:
    pages = api.pages("conversations.replies", "messages", channel=channel, ts=thread, include_all_metadata=True)
    by_ts = {message["ts"]: message async for page in pages for message in page}  # the root can come on every page
    return [by_ts[ts] for ts in sorted(by_ts)]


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


def thread_message(message: Json, me: Identity) -> ThreadMessage | None:
    if message.get("subtype") not in SPOKEN:
        return None
    files = files_of(message)
    if is_ours(message, me):
        # Without its small print and buttons, which the model would otherwise learn to imitate.
        blocks = message.get("blocks") or ()
        said = [block for block in blocks if block.get("type") not in ("context", "actions")]
        text = message_text({"blocks": said} if said else message)
        small = [block for block in blocks if block.get("type") == "context"]
        notes = tuple(message_text({"blocks": [it]}) for it in small if not it.get("block_id", "").startswith(FOOTER))
        unapproved = bool(message.get("files")) or (message.get("metadata") or {}).get("event_type") == REVIEW
        return ThreadMessage(message["ts"], me.user, text, ours=True, foreign=unapproved, files=files, notes=notes)
    author = message.get("user") or message.get("bot_id") or ""
    named = [f"[file: {file.name}]" for file in files]
    text = "\n".join(filter(None, [without_address(message_text(message), me.user), *named]))
    is_bot, foreign = message.get("bot_id") or not message.get("user"), has_foreign_content(message)
    bot_name, edited = _bot_name(message) if is_bot else None, (message.get("edited") or {}).get("ts")
    return ThreadMessage(message["ts"], author, text, bot_name, foreign=foreign, files=files, edited=edited)
