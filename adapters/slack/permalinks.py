"""Links to Slack's messages. One is only ever parsed, never fetched."""

import re
from urllib.parse import parse_qsl, urlencode, urlsplit

from app.chat.vocabulary import Place

_URL = re.compile(r"(?:https?|slack)://[^\s<>|()\[\]`]+")
_PATH = re.compile(r"/(?:archives|messages|client/\w+)/([CGD][A-Z0-9]{2,20})\b(.*)")
_CHANNEL = re.compile(r"[CGD][A-Z0-9]{2,20}")
_TS = re.compile(r"(?<![A-Z0-9])([0-9]{10})\.?([0-9]{6})(?![0-9])")
_HOSTS = (".slack.com", ".slack-gov.com")


def link_to(workspace: str, channel: str, ts: str, thread: str | None) -> str:
    query = f"?{urlencode({'thread_ts': thread, 'cid': channel})}" if thread and thread != ts else ""
    return f"{workspace.rstrip('/')}/archives/{channel}/p{ts.replace('.', '')}{query}"


def place_of(workspace: str, link: str) -> Place | None:
    """The channel that the link names, with the thread or the message if it names one."""
    if not (found := _URL.search(link.replace("&amp;", "&"))):
        return None
    try:
        url = urlsplit(found[0])
    except ValueError:
        return None
    query, host = dict(parse_qsl(url.query)), url.hostname or ""
    if url.scheme == "slack":
        channel, rest = query.get("id", ""), query.get("message", "")
    elif (host.endswith(_HOSTS) or host == urlsplit(workspace).hostname) and (path := _PATH.match(url.path)):
        channel, rest = path.groups()
    else:
        return None
    ts = _TS.search(query.get("thread_ts") or rest)
    return Place(channel, ts and f"{ts[1]}.{ts[2]}") if _CHANNEL.fullmatch(channel) else None
