"""What a person sees in a Slack message, as plain text or Markdown."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from skills_store.format.document import encodable
from skills_store.printable import flattened

Node = Mapping[str, Any]

_TOKEN = re.compile(r"<([^<>|\s][^<>|\n]*)(?:\|([^<>]*))?>")
_URL = re.compile(r"[a-z][a-z0-9+.-]*:\S", re.I)
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.S)
_OPENING_MENTION = re.compile(r"(?::[\w+-]{1,50}:|[\s*_~])*+<(?:@|!(?!date))")
_QUOTES = "\"'`“”„‘’‚«»‹›"
_FOREIGN_MARKS = ("is_share", "is_msg_unfurl", "is_app_unfurl", "from_url", "original_url", "app_unfurl_url")


def message_text(message: Node) -> str:
    """All that a message shows, as Markdown, but for its files."""
    text = plain(_string(message, "text"))
    blocks = _nodes(message, "blocks")
    shown = _lines(map(_block, blocks))
    # Beside a person's rich text, `text` says the same less exactly. Beside an app's blocks it may say more.
    typed = bool(shown) and not message.get("bot_id") and any(block.get("type") == "rich_text" for block in blocks)
    if typed and _words(_TOKEN.sub(" ", _string(message, "text"))) <= _words(shown):
        text = ""
    attached = _lines(map(_attachment, _nodes(message, "attachments")), "\n\n")
    if attached and text and f"\n{text}\n" in f"\n{attached}\n":
        text = ""
    return storable(_lines([_either(text, shown), attached], "\n\n"))


def storable(text: str) -> str:
    """The text without what JSON can carry and a database cannot: a NUL, or half of a character."""
    return encodable(text).replace("\0", "")


def without_address(text: str, user_id: str) -> str:
    """The text without a mention of that user at either end, which only says whom it is for."""
    return re.sub(rf"^\s*@{user_id}\b[,:]?|@{user_id}\s*$", "", text).strip()


def plain(mrkdwn: str) -> str:
    """The text with Slack's tokens and entities undone. In code, a link goes back to what was typed."""
    if "<" in mrkdwn:
        mrkdwn = "".join(
            _TOKEN.sub(_typed if place % 2 else _token, piece) for place, piece in enumerate(_CODE.split(mrkdwn))
        )
    return mrkdwn.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def mentions(message: Node, user_id: str) -> bool:
    """Whether the message mentions the user. A mention inside a forward or an unfurl is somebody else's."""
    token = re.compile(rf"<@{re.escape(user_id)}(?:\|[^<>]*)?>")

    def holds(value: object) -> bool:
        if isinstance(value, Mapping):
            if value.get("type") in ("text", "plain_text", "raw_text", "button"):
                return False
            return (value.get("type") == "user" and value.get("user_id") == user_id) or holds(list(value.values()))
        if isinstance(value, list):
            return any(map(holds, value))
        return isinstance(value, str) and token.search(value) is not None

    own = [each for each in _nodes(message, "attachments") if not _is_foreign(each)]
    return holds([message.get("text"), message.get("blocks"), own])


def opens_with_mention(message: Node) -> bool:
    """Whether its first word is a mention of a person or a group, and not a typed `@word`."""
    return _OPENING_MENTION.match(_string(message, "text")) is not None


def has_foreign_content(message: Node) -> bool:
    """Whether it holds something that its sender did not write: a file, a forward or an unfurl."""
    return bool(
        message.get("files")
        or any(block.get("type") == "file" for block in _nodes(message, "blocks"))
        or any(not _is_pasted_table(each) for each in _nodes(message, "attachments"))
    )


def is_green(message: Node) -> bool:
    """Whether each attachment that has a colour has a green one."""
    colours = [colour.lower() for each in _nodes(message, "attachments") if (colour := _string(each, "color"))]
    return bool(colours) and all(colour == "good" or _is_green(colour.lstrip("#")) for colour in colours)


def _is_green(colour: str) -> bool:
    red, green, blue = bytes.fromhex(colour) if re.fullmatch("[0-9a-f]{6}", colour) else (0, 0, 0)
    return green > max(red, blue) + 30


def command_words(text: str) -> tuple[str, ...]:
    # A phone turns `--` into a long dash.
    words = flattened(plain(_TOKEN.sub(_typed, text))).replace("—", "--").replace("–", "-").split()
    return tuple(bare for word in words if (bare := word.strip(_QUOTES)))


def _token(found: re.Match[str]) -> str:
    target, label = found[1], found[2] or ""
    if target[0] in "@#":
        return target
    if target[0] != "!":
        return _link(target, label) if _URL.match(target) else found[0]
    kind, _, rest = target[1:].partition("^")
    if kind == "date":
        return label or _moment(rest.partition("^")[0])
    return "@" + ((label.lstrip("@") or rest) if kind == "subteam" else kind)


def _typed(found: re.Match[str]) -> str:
    return (found[2] or found[1]) if _URL.match(found[1]) else _token(found)


def _link(url: str, label: str) -> str:
    if label and url in (label, f"http://{label}", f"mailto:{label}", f"tel:{label}"):
        return label  # Slack made this link of a bare name
    return f"{label} ({url})" if label and url else label or url


def _moment(seconds: object) -> str:
    try:
        return datetime.fromtimestamp(float(str(seconds)), UTC).strftime("%Y-%m-%d %H:%M UTC")
    except (ValueError, OverflowError, OSError):
        return ""


def _block(node: Node) -> str:
    match node.get("type"):
        case "mrkdwn" | "plain_text" | "markdown":
            return plain(_string(node, "text"))
        case "raw_text" | "raw_number":
            return str(node.get("text", node.get("value", "")))
        case "rich_text_section":
            return _inline(node).rstrip("\n")
        case "rich_text_quote":
            return _quoted(_inline(node))
        case "rich_text_preformatted":
            code = "".join(_span(each, in_code=True) for each in _nodes(node, "elements"))
            fence = _ticks(code, 3)
            return f"{fence}{_string(node, 'language')}\n{code}\n{fence}"
        case "rich_text_list":
            indent, ordered = "    " * min(_number(node, "indent"), 8), node.get("style") == "ordered"
            items = enumerate(_nodes(node, "elements"), _number(node, "offset") + 1)
            return _lines(f"{indent}{f'{number}.' if ordered else '-'} {_block(item)}" for number, item in items)
        case "table" | "data_table":
            return _table(node)
        case "image":
            return f"[image: {alt}]" if (alt := _lines(_children(node), " ") or _string(node, "alt_text")) else ""
        case "button":
            return f"[{_link(_string(node, 'url'), _lines(_children(node), ' '))}]"
        case "context" | "actions":
            return _lines(_children(node), " ")
        case _:
            return _lines(_children(node))


def _children(node: Node) -> Iterator[str]:
    """The texts inside a block. It goes by field and not by type, so that a block that Slack adds is still read."""
    for key in ("title", "subtitle", "label", "text", "body", "description", "details", "output", "fields"):
        yield plain(_string(node, key))
        yield from map(_block, _nodes(node, key))
    for key in ("elements", "blocks", "child_blocks", "tasks", "accessory", "actions"):
        yield from map(_block, _nodes(node, key))
    yield _string(node, "title_url")


def _inline(node: Node) -> str:
    # Slack cuts one code span into several elements around a link.
    pieces: list[str] = []
    code = ""
    for each in (*_nodes(node, "elements"), {}):
        style = each.get("style")
        marks = style if isinstance(style, Mapping) else {}
        if marks.get("code"):
            code += _span(each, in_code=True)
            continue
        if code:
            ticks, pad = _ticks(code, 1), " " * ("`" in code)
            pieces.append(f"{ticks}{pad}{code}{pad}{ticks}")
            code = ""
        pieces.append(f"~~{_span(each)}~~" if marks.get("strike") else _span(each))  # struck text is taken back
    return "".join(pieces)


def _span(node: Node, *, in_code: bool = False) -> str:
    text, url = _string(node, "text"), _string(node, "url")
    match node.get("type"):
        case "user" | "usergroup" as kind:
            return "@" + _string(node, f"{kind}_id")
        case "channel":
            return "#" + _string(node, "channel_id")
        case "broadcast":
            return "@" + _string(node, "range")
        case "emoji":
            return f":{_string(node, 'name')}:"
        case "date":
            return _string(node, "fallback") or _moment(node.get("timestamp"))
        case "color":
            return _string(node, "value")
        case _:
            return (text or url) if in_code else _link(url, text)


def _table(node: Node) -> str:
    rows = [
        [" ".join(_block(cell).split()).replace("|", "\\|") if isinstance(cell, Mapping) else "" for cell in row]
        for row in node.get("rows") or ()
        if isinstance(row, list)
    ]
    if rows:
        rows.insert(1, ["---"] * len(rows[0]))
    return _lines(f"| {' | '.join(row)} |" for row in rows)


def _attachment(node: Node) -> str:
    def field(key: str, of: Node = node) -> str:
        return plain(_string(of, key))

    blocks = _nodes(node, "blocks")
    for forwarded in _nodes(node, "message_blocks"):
        blocks += [block for message in _nodes(forwarded, "message") for block in _nodes(message, "blocks")]
    said = _lines(
        [
            field("pretext"),
            _link(_string(node, "title_link"), field("title")),
            message_text({"text": node.get("text"), "blocks": blocks}),
            *(_lines([field("title", each), field("value", each)], ": ") for each in _nodes(node, "fields")),
            *(_block(each) for each in _nodes(node, "actions")),
        ]
    )
    author = field("author_name") or field("service_name")
    if node.get("is_share") or node.get("is_msg_unfurl"):
        sender = f"@{node['author_id']}" if node.get("author_id") else author
        source = _link(_string(node, "from_url"), f"Forwarded from {sender}" if sender else "Forwarded")
        return f"{source}:\n{_quoted(said or field('fallback'))}"
    return _lines([author, said or field("fallback"), field("footer")])


def _is_foreign(attachment: Node) -> bool:
    return any(attachment.get(mark) for mark in _FOREIGN_MARKS)


def _is_pasted_table(attachment: Node) -> bool:
    """Whether it is a pasted table, the one attachment that a person writes. In doubt, it is somebody else's."""
    kinds = {str(block.get("type")) for block in _nodes(attachment, "blocks")}
    return kinds == {"table"} and not attachment.get("text") and not _is_foreign(attachment)


def _either(text: str, blocks: str) -> str:
    """Whichever of the two texts has all the words of the other, or else both."""
    if not text or not blocks:
        return text or blocks
    if _words(text) <= _words(blocks):
        return blocks
    return text if _words(blocks) <= _words(text) else f"{text}\n{blocks}"


def _words(text: str) -> set[str]:
    # Slack ends the text that it makes up for an app's blocks with these words.
    return set(re.findall(r"[^\W_]+", text.casefold().removesuffix("with interactive elements")))


def _ticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def _quoted(text: str) -> str:
    return "> " + text.rstrip("\n").replace("\n", "\n> ")


def _lines(pieces: Iterable[str], between: str = "\n") -> str:
    return between.join(piece for piece in pieces if piece.strip())


def _nodes(node: Node, key: str) -> list[Node]:
    value = node.get(key)
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, Mapping)]


def _string(node: Node, key: str) -> str:
    value = node.get(key)
    return str(value) if isinstance(value, str | int | float) else ""


def _number(node: Node, key: str) -> int:
    value = node.get(key)
    return value if isinstance(value, int) else 0
