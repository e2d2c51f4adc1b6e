"""How Block Kit is shown."""

from collections.abc import Iterator, Sequence
from typing import Any

from adapters.sandbox import markdown, mrkdwn
from adapters.sandbox.nodes import Names, Node, flatten, link, mention, node, preformatted

Json = dict[str, Any]


def visible_text(blocks: Sequence[Json], text: str = "", attachments: Sequence[Json] = ()) -> str:
    """What a person would read, with people and channels as `@U…` and `#C…`."""
    return flatten(render(blocks, {}, text, attachments))


def controls(blocks: Sequence[Json]) -> Iterator[tuple[Json, Json]]:
    """Each interactive element, with its block."""
    for block in blocks:
        elements = block["elements"] if block["type"] == "actions" else [block.get("accessory") or block.get("element")]
        yield from ((block, element) for element in elements if element and element["type"] != "image")


def options(element: Json) -> list[Json]:
    groups = element.get("option_groups") or [element]
    return [option for group in groups for option in group.get("options", [])]


def render(blocks: Sequence[Json], names: Names, text: str = "", attachments: Sequence[Json] = ()) -> list[Node]:
    # What a person typed shows best from its text, which has the styles.
    if not blocks or blocks[0].get("block_id") == "typed":
        tree = [node("div", *mrkdwn.render(text, names))]
    else:
        tree = [_block(block, names) for block in blocks]
    return tree + [_attachment(attachment, names) for attachment in attachments]


def _attachment(attachment: Json, names: Names) -> Node:
    lines = [attachment.get(key) for key in ("pretext", "author_name", "title", "text")]
    lines += [f"*{field.get('title', '')}* {field.get('value', '')}" for field in attachment.get("fields", [])]
    shown = [node("div", *mrkdwn.render(line, names)) for line in [*lines, attachment.get("footer")] if line]
    shown += [_block(block, names) for block in attachment.get("blocks", [])]
    return node("blockquote", *(shown or [attachment.get("fallback", "")]))


def _block(block: Json, names: Names) -> Node:
    match block["type"]:
        case "markdown":
            return node("div", *markdown.render(block["text"], names), kind="markdown")
        case "header":
            return node("h3", *_text(block["text"], names))
        case "divider":
            return node("hr")
        case "section":
            fields = [node("div", *_text(field, names)) for field in block.get("fields", [])]
            body = node("div", *_text(block.get("text"), names), node("div", *fields, kind="fields"))
            accessory = [_control(block, block["accessory"], names)] if "accessory" in block else []
            return node("div", body, *accessory, kind="section")
        case "context":
            return node("div", *(node("span", *_text(item, names)) for item in block["elements"]), kind="context")
        case "actions":
            return node("div", *(_control(block, item, names) for item in block["elements"]), kind="actions")
        case "input":
            optional = [node("small", " (optional)")] if block.get("optional") else []
            label = node("div", *_text(block["label"], names), *optional, kind="label")
            hint = node("div", *_text(block.get("hint"), names), kind="hint")
            control = _control(block, block["element"], names)
            return node("div", label, control, hint, kind="input", block=block.get("block_id"))
        case "rich_text":
            return node("div", *(_rich(item, names) for item in block["elements"]), kind="rich")
        case "table":
            rows = (node("tr", *(node("td", _cell(cell, names)) for cell in row)) for row in block["rows"])
            return node("table", *rows)
    return node("div", f"[{block.get('alt_text') or block['type']}]", kind="context")


def _cell(cell: Json, names: Names) -> Node:
    return flatten([_block(cell, names)]) if cell["type"] == "rich_text" else str(cell.get("text", ""))


def _text(text: Json | None, names: Names) -> list[Node]:
    if text is None:
        return []
    if text["type"] == "mrkdwn":
        return mrkdwn.render(text["text"], names)
    shown = text.get("text") or text.get("alt_text", "")
    return [mrkdwn.with_emoji(shown) if text.get("emoji", True) else shown]


def _control(block: Json, element: Json, names: Names) -> Node:
    if element["type"] == "image":
        return node("span", f"[{element.get('alt_text', 'image')}]")
    label = _text(element.get("text"), names)
    return node("control", *label, element=element, block=block.get("block_id"), label=block.get("label"))


def _bordered(item: Json, shown: Node) -> Node:
    return node("blockquote", shown) if item.get("border") else shown


def _rich(item: Json, names: Names) -> Node:
    children = [_rich(child, names) for child in item.get("elements", [])]
    match item["type"]:
        case "rich_text_section":
            return node("div", *children)
        case "rich_text_preformatted":
            text = "".join(child if isinstance(child, str) else flatten([child]) for child in children)
            return _bordered(item, preformatted(text))
        case "rich_text_quote":
            return node("blockquote", *children)
        case "rich_text_list":
            tag, indent = "ol" if item.get("style") == "ordered" else "ul", item.get("indent", 0)
            items = (node("li", child) for child in children)
            look = {"start": item.get("offset", 0) + 1, "indent": indent, "kind": f"level-{indent % 3}"}
            return _bordered(item, node(tag, *items, **look))
        case "user" | "usergroup" | "broadcast":
            shown = mention("@", item.get("user_id") or item.get("usergroup_id") or item["range"], names)
        case "channel":
            shown = mention("#", item["channel_id"], names)
        case "link":
            shown = link(item["url"], item.get("text") or item["url"])
        case "emoji":
            shown = mrkdwn.with_emoji(f":{item['name']}:")
        case _:
            shown = item.get("text") or item.get("fallback", "")
    for style, tag in (("code", "code"), ("bold", "strong"), ("italic", "em"), ("strike", "s")):
        if item.get("style", {}).get(style):
            shown = node(tag, shown)
    return shown
