"""The markdown block: standard Markdown with tables, in which Slack's angle-bracket tokens are still live."""

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode

from adapters.sandbox import mrkdwn
from adapters.sandbox.nodes import Names, Node, link, node, preformatted


def _slack_token(state: StateInline, silent: bool) -> bool:
    match = mrkdwn.TOKEN.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        state.push("slack", "", 0).meta = {"target": match[1], "label": match[2]}
    state.pos = match.end()
    return True


_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.inline.ruler.before("autolink", "slack", _slack_token)


def render(text: str, names: Names) -> list[Node]:
    return [_render(child, names) for child in SyntaxTreeNode(_PARSER.parse(text)).children]


def prose(text: str) -> str:
    """The text outside code."""
    children = (child for token in _PARSER.parse(text) for child in token.children or [])
    return " ".join(child.content for child in children if child.type == "text")


def _render(item: SyntaxTreeNode, names: Names) -> Node:
    children = [_render(child, names) for child in item.children]
    match item.type:
        case "text":
            return mrkdwn.with_emoji(item.content)
        case "softbreak" | "hardbreak":
            return "\n"
        case "slack":
            return mrkdwn.token(item.meta["target"], item.meta["label"], names)
        case "code_inline":
            return node("code", item.content)
        case "fence" | "code_block":
            return preformatted(item.content)
        case "link" | "image":
            return link(str(item.attrs.get("href") or item.attrs.get("src") or ""), *children)
        case "heading":
            return node("h3", *children)
        case "ordered_list":
            return node("ol", *children, start=item.attrs.get("start", 1))
    return node(item.tag or "span", *children)
