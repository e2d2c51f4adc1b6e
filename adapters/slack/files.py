"""Files to and from Slack. The bot's token goes to Slack's file host, or to the API's own origin, and nowhere else."""

import aiohttp
from yarl import URL

from adapters.slack.text_in import storable
from adapters.slack.web_api import WebApi, passes
from app.chat import ChatRefusedError, ChatUnavailableError, File, Place

FILE_HOST = URL("https://files.slack.com")


async def download(api: WebApi, file: File, limit: int) -> tuple[str, bytes]:
    name, url = file.name, file.url
    if not url:  # in a channel that is shared with another organisation, an event holds only the file's id
        found = (await api.call("files.info", file=file.id))["file"]
        name, url = storable(found.get("name") or name), found.get("url_private")
    if not url or not _is_slacks(api, url):
        raise ChatRefusedError("not_a_slack_file")
    headers = {"Authorization": f"Bearer {api.client.token}"}
    try:
        async with api.session.get(url, headers=headers, allow_redirects=False, proxy=api.client.proxy) as response:
            if passes(response.status):
                raise ChatUnavailableError(f"http_{response.status}")
            # Without the right to read it, Slack answers with its sign-in page.
            if response.status != 200 or (response.content_type == "text/html" and not name.endswith(".html")):
                raise ChatRefusedError("file_not_readable")
            raw = bytearray()
            async for chunk in response.content.iter_chunked(1 << 16):
                raw += chunk
                if max(len(raw), response.content_length or 0) > limit:
                    raise ChatRefusedError("too_large")
            return name, bytes(raw)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise ChatUnavailableError("unreachable") from error


async def upload(api: WebApi, place: Place, name: str, text: str) -> None:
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


def _is_slacks(api: WebApi, url: str) -> bool:
    try:
        return URL(url).origin() in (FILE_HOST, URL(api.client.base_url).origin())
    except ValueError:
        return False
