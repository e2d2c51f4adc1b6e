"""Files to and from Slack. The bot's token goes to Slack's file hosts, or to the API's own origin, and nowhere else."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import lru_cache

import aiohttp
from yarl import URL

from adapters.slack.text_in import storable
from adapters.slack.web_api import Json, WebApi, passes
from app.chat.vocabulary import (
    CANVAS,
    PICTURE,
    ChatRefusedError,
    ChatUnavailableError,
    File,
    Place,
    UnreadableFileError,
)
from skills_store.problems import UnusableError

WAIT_S = 60
_SAME_SPELL_S = 45  # longer than a timeout and the worker's longest pause
_REDIRECTS = 5
_CANVAS_MB = 1
_CANVAS_TAGS = 60_000  # about two seconds of work
_CANVAS_LINK = re.compile(r"/docs/[TE][A-Z0-9]{1,20}/(F[A-Z0-9]{1,20})\b")
_FILE_ID = re.compile(r"\bF[A-Z0-9]{6,20}\b")
_SIGN_IN = re.compile(rb"<(?:form|script)\b|<title>[^<]{0,200}(?:slack|sign)", re.I)
_NOT_TEXT = {
    "application/vnd.slack-docs": CANVAS,
    "image/": PICTURE,
    "audio/": "audio",
    "video/": "a video",
    "application/pdf": "a PDF",
    "application/msword": "an office document",
    "application/vnd.openxmlformats": "an office document",
    **dict.fromkeys(("application/zip", "application/gzip", "application/x-gzip", "application/x-tar"), "an archive"),
}
_NO_RIGHT = "Slack did not hand it over; `skillbook doctor` checks the files:read scope"
_ELSEWHERE = "it is not kept in Slack"
_NOT_HERE = "it is not shared in this conversation"


class FileHost:
    """How long Slack's file host has been failing. A firewall can shut it out for good, and let the API through."""

    def __init__(self, api: WebApi) -> None:
        self._api = api
        self._failing_since = self._failed_at = float("-inf")

    @asynccontextmanager
    async def waited_for(self) -> AsyncIterator[None]:
        """Turns a failure into a definite answer once files alone have failed for `WAIT_S`."""
        try:
            yield
        except ChatUnavailableError as error:
            await self._api.once("auth.test")  # raises if all of Slack is in trouble
            now = time.monotonic()
            if now - self._failed_at > _SAME_SPELL_S:
                self._failing_since = now
            self._failed_at = now
            if now - self._failing_since < WAIT_S:
                raise
            raise UnreadableFileError("Slack's file host does not answer") from error


def files_of(message: Json) -> tuple[File, ...]:
    """A message's own files and pictures, those of one that it forwards, and the canvases that either links to."""
    holders = (message, *(each for each in message.get("attachments") or () if isinstance(each, dict)))
    held = [_file(file) for each in holders for file in each.get("files") or () if file.get("mode") != "tombstone"]
    shown = (picture for each in holders if "from_url" not in each for picture in _pictures_in(each))
    held += [picture for picture in shown if picture.id not in {file.id for file in held}]
    # A forwarded canvas has its link in there too. Its title is left out, since it may not be for this channel.
    links = dict.fromkeys(_CANVAS_LINK.findall(str([message.get(key) for key in ("text", "blocks", "attachments")])))
    linked = (File(key, "a linked canvas", not_text=CANVAS, linked=True) for key in links)
    return (*(file for file in held if file.id not in links), *linked)


async def describe(api: WebApi, file: File, channel: str) -> File:
    if file.url:  # a link gives only the file's id, as does a channel that is shared with another organisation
        return file
    if not file.id:
        raise UnreadableFileError(_ELSEWHERE)
    try:
        found = (await api.call("files.info", file=file.id))["file"]
    except ChatRefusedError as error:
        why = _NOT_HERE if file.linked else f"Slack answered {error}"
        raise UnreadableFileError(_NO_RIGHT if error.code == "missing_scope" else why) from error
    if file.linked and channel not in _shared_in(found):  # the bot can see those of all its channels
        raise UnreadableFileError(_NOT_HERE)
    return _file(found)


async def download(api: WebApi, file: File, limit: int) -> bytes:
    try:
        url = URL(file.url or "")
        if file.not_text == CANVAS:
            return await asyncio.to_thread(_markdown, await _fetch(api, url, _CANVAS_MB << 20, html=True))
        return await _fetch(api, url, limit, html=file.name.lower().endswith((".html", ".htm")))
    except UnusableError as error:
        raise UnreadableFileError("it is too large, or nested too deep") from error
    except ValueError as error:
        raise UnreadableFileError("its address is not valid") from error
    except (aiohttp.ClientError, TimeoutError) as error:
        raise ChatUnavailableError("unreachable") from error


async def upload(api: WebApi, place: Place, name: str, text: str) -> str:
    raw = text.encode(errors="replace")
    slot = await api.call("files.getUploadURLExternal", filename=name, length=len(raw))
    try:
        async with api.session.post(slot["upload_url"], data=raw, proxy=api.client.proxy) as response:
            if response.status != 200:
                raise (ChatUnavailableError if passes(response.status) else ChatRefusedError)(f"http_{response.status}")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise ChatUnavailableError("unreachable") from error
    files = [{"id": slot["file_id"], "title": name}]
    await api.once("files.completeUploadExternal", files=files, channel_id=place.channel, thread_ts=place.thread)
    return str(slot["file_id"])


def is_file_host(url: URL) -> bool:
    """Whether Slack keeps files there. Enterprise Grid sends a download on to another of Slack's hosts."""
    host = url.host or ""
    is_slacks = (url.scheme, url.port) == ("https", 443) and host.endswith(".slack.com")
    return is_slacks and (host.startswith(("files.", "files-")) or url.path.startswith("/files-"))


async def _fetch(api: WebApi, url: URL, limit: int, *, html: bool) -> bytes:
    headers = {"Authorization": f"Bearer {api.client.token}"}
    for _ in range(_REDIRECTS):
        if not (is_file_host(url) or (url.absolute and url.origin() == URL(api.client.base_url).origin())):
            raise UnreadableFileError(_NO_RIGHT if (url.host or "").endswith(".slack.com") else _ELSEWHERE)
        async with api.session.get(url, headers=headers, allow_redirects=False, proxy=api.client.proxy) as response:
            if 300 <= response.status < 400 and "Location" in response.headers:
                url = url.join(URL(response.headers["Location"]))
                continue
            if passes(response.status):
                raise ChatUnavailableError(f"http_{response.status}")
            if response.status in (404, 410):
                raise UnreadableFileError("it is no longer there")
            # Without the right to read it, Slack answers with its sign-in page.
            if response.status != 200 or (response.content_type == "text/html" and not html):
                raise UnreadableFileError(_NO_RIGHT)
            raw = bytearray()
            while len(raw) <= limit and (chunk := await response.content.read(1 << 16)):
                raw += chunk
            return bytes(raw)
    raise UnreadableFileError("Slack kept redirecting its download")


def _pictures_in(holder: Json) -> Iterator[File]:
    """The pictures that an app shows. Slack checks its right to a `slack_file`, but an `image_url` is never fetched."""
    blocks = [each for each in holder.get("blocks") or () if isinstance(each, dict) and each.get("type") == "image"]
    for each in [*blocks, holder] if holder.get("image_url") else blocks:
        found = _FILE_ID.search(str(each.get("slack_file")))  # it has the id, or a link with the id in it
        yield File(found[0] if found else "", storable(str(each.get("alt_text") or "a picture")), not_text=PICTURE)


@lru_cache(maxsize=8)  # each turn of a thread reads its canvases again
def _markdown(canvas: bytes) -> bytes:
    from skills_store.imports.html.canvas import canvas_as_markdown

    if b"quip-canvas-content" not in canvas and _SIGN_IN.search(canvas):
        raise UnreadableFileError(_NO_RIGHT)
    if len(canvas) > _CANVAS_MB << 20 or canvas.count(b"<") > _CANVAS_TAGS:
        raise UnreadableFileError(f"it is over {_CANVAS_MB} MB or {_CANVAS_TAGS:,} tags")
    return canvas_as_markdown(canvas.decode("utf-8-sig", "replace"), _CANVAS_MB << 20).encode()


def _shared_in(found: Json) -> set[str]:
    """The conversations that a file is shared in, or is the canvas of."""
    lists = [*(found.get("shares") or {}).values(), *(found.get(key) or () for key in ("channels", "groups", "ims"))]
    return set(filter(None, [found.get("linked_channel_id")])).union(*lists)


def _file(found: Json) -> File:
    kind = next((kind for start, kind in _NOT_TEXT.items() if (found.get("mimetype") or "").startswith(start)), None)
    names = [found.get("name"), found.get("title")]
    urls = [found.get("url_private_download"), found.get("url_private")]
    if kind == CANVAS or {found.get("filetype"), found.get("mode")} & {"canvas", "docs", "quip"}:
        kind, names, urls = CANVAS, names[::-1], urls[::-1]
    name = storable(names[0] or names[1] or "a file")
    return File(found.get("id", ""), name, urls[0] or urls[1], kind, found.get("size") or 0)
