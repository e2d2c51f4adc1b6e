"""Files to and from Slack. The bot's token goes to Slack's file hosts, or to the API's own origin, and nowhere else."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from yarl import URL

from adapters.slack.text_in import storable
from adapters.slack.web_api import Json, WebApi, passes
from app.chat.vocabulary import ChatRefusedError, ChatUnavailableError, File, Place, UnreadableFileError

WAIT_S = 60
_SAME_SPELL_S = 45  # longer than a timeout and the worker's longest pause
_REDIRECTS = 5
_CANVAS = "application/vnd.slack-docs"
_NOT_TEXT = {
    _CANVAS: "a canvas",
    "image/": "an image",
    "audio/": "audio",
    "video/": "a video",
    "application/pdf": "a PDF",
    "application/msword": "an office document",
    "application/vnd.openxmlformats": "an office document",
    **dict.fromkeys(("application/zip", "application/gzip", "application/x-gzip", "application/x-tar"), "an archive"),
}
_NO_RIGHT = "Slack did not hand it over; `skillbook doctor` checks the files:read scope"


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
    """A message's own files, and those of one that it forwards. A deleted one has left only a tombstone."""
    holders = (message, *(each for each in message.get("attachments") or () if isinstance(each, dict)))
    return tuple(_file(file) for each in holders for file in each.get("files") or () if file.get("mode") != "tombstone")


async def describe(api: WebApi, file: File, channel: str) -> File:
    if file.url:  # in a channel that is shared with another organisation, an event holds only the file's id
        return file
    try:
        return _file((await api.call("files.info", file=file.id))["file"])
    except ChatRefusedError as error:
        why = _NO_RIGHT if error.code == "missing_scope" else f"Slack answered {error}"
        raise UnreadableFileError(why) from error


async def download(api: WebApi, file: File, limit: int) -> tuple[str, bytes]:
    file = await describe(api, file, "")
    if file.not_text:
        raise UnreadableFileError(f"it is {file.not_text}")
    try:
        html = file.name.lower().endswith((".html", ".htm"))
        return file.name, await _fetch(api, URL(file.url or ""), limit, html=html)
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
            raise UnreadableFileError(
                _NO_RIGHT if (url.host or "").endswith(".slack.com") else "it is not kept in Slack"
            )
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


def _file(found: Json) -> File:
    media_type = _CANVAS if found.get("filetype") in ("quip", "canvas") else found.get("mimetype") or ""
    return File(
        found.get("id", ""),
        storable(found.get("name") or found.get("title") or "file.txt"),
        found.get("url_private_download") or found.get("url_private"),
        next((kind for start, kind in _NOT_TEXT.items() if media_type.startswith(start)), None),
    )
