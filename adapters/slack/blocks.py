"""Cards and forms as Block Kit. Literal text goes where Slack parses no markup: rich text and plain text."""

from collections.abc import Iterator

from adapters.slack.rich_text.blocks import drawn_size, rich_blocks
from adapters.slack.text_out import escape, markdown_parts
from adapters.slack.web_api import Json
from app.chat.layout import (
    FIELD_CHARS,
    OPTION_CHARS,
    Bold,
    Button,
    Buttons,
    Card,
    ChannelLink,
    Checkbox,
    Choice,
    Choices,
    Code,
    Field,
    Form,
    Heading,
    Line,
    Link,
    Menu,
    Mono,
    Part,
    PeoplePicker,
    Person,
    Prose,
    RichText,
    Span,
    width,
)
from skills_store.markdown.cuts import split_text

TEXT_UNITS = 3000
MESSAGE_PARTS = 45  # of Slack's 50 blocks; one part can take a few
MESSAGE_CHARS = 13_000  # Slack refuses blocks that are too long in all, at a size that it does not document
REPORT = "report-"  # how the id starts of a block that code wrote. Slack may give prose back in the same types
VIEW_BLOCKS = 100
_MOST_CHECKBOXES = 10
_DM = "a direct message"  # which has no name to link by


def pages(card: Card) -> list[Card]:
    done: list[list[Part]] = [[]]
    size, has_prose = 0, False
    for part in _fitted(card):
        length = _length(part)
        full = size + length > MESSAGE_CHARS or len(done[-1]) >= MESSAGE_PARTS
        if done[-1] and (full or (has_prose and isinstance(part, Prose))):
            done.append([])
            size, has_prose = 0, False
        done[-1].append(part)
        size, has_prose = size + length, has_prose or isinstance(part, Prose)
    return [Card("(continued)" if number else card.summary, tuple(parts)) for number, parts in enumerate(done)]


def blocks_of(parts: tuple[Part, ...], *, markdown: bool = True) -> list[Json]:
    """The parts as blocks. Only a message can hold a `markdown` block."""
    return [block for place, part in enumerate(parts) for block in _blocks(part, place, markdown)]


def modal(page: Card | Form) -> Json:
    title = page.title if isinstance(page, Form) else page.summary if len(page.parts) > 1 else "Skillbook"
    view = {"type": "modal", "title": _plain(title, 24), "blocks": blocks_of(page.parts, markdown=False)[:VIEW_BLOCKS]}
    if isinstance(page, Card):
        return view | {"close": _plain("Close")}
    form = {"callback_id": page.action.key, "private_metadata": page.action.value}
    return view | form | {"submit": _plain(page.submit), "close": _plain("Cancel")}


def home(card: Card) -> Json:
    return {"type": "home", "blocks": blocks_of(card.parts, markdown=False)[:VIEW_BLOCKS]}


def _fitted(card: Card) -> Iterator[Part]:
    for part in card.parts:
        if isinstance(part, Prose) and not part.fitted:
            yield from (Prose(text, fitted=True) for text in markdown_parts(part.markdown))
        elif isinstance(part, Code):
            yield from map(Code, _pieces(part.text))
        else:
            yield part


def _length(part: Part) -> int:
    if isinstance(part, Line):
        texts = (it if isinstance(it, str) else getattr(it, "text", "") + getattr(it, "url", "") for it in part.spans)
        return sum(width(text) + 10 for text in texts)
    if isinstance(part, Menu):
        return sum(width(each.label) for each in part.options)
    if isinstance(part, RichText):
        return drawn_size(part.markdown)
    return len(part.markdown) if isinstance(part, Prose) else width(part.text) if isinstance(part, Code) else 0


def _blocks(part: Part, place: int, markdown: bool) -> list[Json]:
    match part:
        case Prose(text, fitted) if markdown:
            return [{"type": "markdown", "text": each} for each in ([text] if fitted else markdown_parts(text))]
        case Prose(text) | RichText(text):
            return rich_blocks(text)
        case Code(text):
            return [
                _rich("rich_text_preformatted", [_rich_span(piece.removesuffix("\n") or " ")], f"{place}-{number}")
                for number, piece in enumerate(_pieces(text))
            ]
        case Heading(text):
            return [{"type": "header", "text": _plain(text, 150)}]
        case Line(spans, _, Button() as button):
            return [{"type": "section", "text": _text(spans), "accessory": _button(button, 0)}]
        case Line(spans, footer=True):
            elements = [_text(each) for each in (spans[:1], spans[1:]) if each]  # so its first words stay plain text
            return [{"type": "context", "elements": elements}]
        case Line(spans, True):
            return [{"type": "context", "elements": [_text(spans)]}]
        case Line(spans):
            elements = [_rich_span(span) for span in spans if span] or [_rich_span(" ")]
            return [_rich("rich_text_section", elements, str(place))]
        case Buttons(each):
            return [{"type": "actions", "elements": [_button(button, number) for number, button in enumerate(each)]}]
        case Menu(prompt, each):
            picks = [{"text": _plain(it.label, OPTION_CHARS), "value": it.action.value} for it in each]
            select = {"type": "static_select", "action_id": each[0].action.key, "placeholder": _plain(prompt)}
            return [{"type": "actions", "elements": [select | {"options": picks}]}]
        case Field(value=value):
            box = {"type": "plain_text_input", "multiline": part.multiline, "max_length": FIELD_CHARS}
            return [_input(part, box | ({"initial_value": value} if value else {}), optional=part.optional)]
        case Checkbox(name, label, text):
            element = {"type": "checkboxes", "action_id": name, "options": [{"text": _plain(text, 75), "value": "yes"}]}
            return [{"type": "input", "block_id": name, "label": _plain(label), "optional": True, "element": element}]
        case Choice(name, label, options, chosen):
            listed = {value: {"text": _plain(text, OPTION_CHARS), "value": value} for value, text in options}
            menu: Json = {"type": "static_select", "action_id": name, "options": list(listed.values())}
            menu |= {"initial_option": listed[chosen]} if chosen else {}
            return [{"type": "input", "block_id": name, "label": _plain(label), "element": menu}]
        case Choices(_, _, options, chosen):
            listed = {value: {"text": _plain(text, OPTION_CHARS), "value": value} for value, text in options}
            kind = "checkboxes" if len(listed) <= _MOST_CHECKBOXES else "multi_static_select"
            initial = {"initial_options": [listed[each] for each in chosen]} if chosen else {}
            return [_input(part, {"type": kind, "options": list(listed.values()), **initial})]
        case PeoplePicker(chosen=chosen):
            return [_input(part, {"type": "multi_users_select"} | ({"initial_users": list(chosen)} if chosen else {}))]


def _pieces(text: str) -> list[str]:
    wide = width(text) > len(text)
    return [piece for piece in split_text(text, TEXT_UNITS // 2 if wide else TEXT_UNITS) if piece]


def _rich(kind: str, elements: list[Json], place: str) -> Json:
    return {"type": "rich_text", "block_id": REPORT + place, "elements": [{"type": kind, "elements": elements}]}


def _rich_span(span: Span) -> Json:
    match span:
        case Bold(text):
            return _rich_span(text) | {"style": {"bold": True}}
        case Mono(text):
            return _rich_span(text) | {"style": {"code": True}}
        case Person(user):
            return {"type": "user", "user_id": user}
        case ChannelLink(channel) if channel.startswith("D"):
            return _rich_span(_DM)
        case ChannelLink(channel):
            return {"type": "channel", "channel_id": channel}
        case Link(url, text):
            return {"type": "link", "url": url, "text": text}
        case str():
            return {"type": "text", "text": _cut(span, TEXT_UNITS)}


def _text(spans: tuple[Span, ...]) -> Json:
    if all(isinstance(span, str) for span in spans):
        return _plain("".join(map(str, spans)))
    return {"type": "mrkdwn", "text": _cut("".join(map(_mrkdwn, spans)), TEXT_UNITS), "verbatim": True}


def _mrkdwn(span: Span) -> str:
    match span:
        case Bold(text):
            return f"*{escape(text)}*"
        case Mono(text):
            return f"`{escape(text)}`"
        case Person(user):
            return f"<@{escape(user)}>"
        case ChannelLink(channel):
            return _DM if channel.startswith("D") else f"<#{escape(channel)}>"
        case Link(url, text):
            return f"<{escape(url)}|{escape(text)}>"
        case str():
            return escape(span)


def _plain(text: str, limit: int = TEXT_UNITS) -> Json:
    return {"type": "plain_text", "text": _cut(text, limit), "emoji": False}


def _cut(text: str, limit: int) -> str:
    """The text within a limit of Slack's, which counts an emoji as two characters, and takes no empty text."""
    units = text.encode("utf-16-le", "replace")
    if len(units) <= 2 * limit:
        return units.decode("utf-16-le") or " "
    return units[: 2 * (limit - 1)].decode("utf-16-le", "ignore") + "…"


def _button(button: Button, number: int) -> Json:
    # The ids in one block must differ.
    key, value = button.action.key, button.action.value
    action_id = f"{key}:{number}" if number else key
    element = {"type": "button", "text": _plain(button.label, 75), "action_id": action_id, "value": value}
    return element | {"style": button.style} if button.style else element


def _input(part: Field | Choices | PeoplePicker, element: Json, *, optional: bool = True) -> Json:
    block: Json = {"type": "input", "block_id": part.id, "label": _plain(part.label), "optional": optional}
    block["element"] = element | {"action_id": part.id}
    return block | {"hint": _plain(part.hint)} if part.hint else block
