"""Tells a chat template's markup, which servers let through, from an answer that only speaks of it."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice, takewhile

from pydantic_core import from_json

_CODE = r"(?<![`~])(?P<fence>```++|~~~++)(?s:.*?)(?P=fence)|(?P<ticks>``?+)[^`\n]++(?P=ticks)|^(?: {4}|\t| {0,3}>).*"
_QUOTED = r'(?<!\\)"(?:[^"\\\n]|\\.){0,300}+"|“[^“”\n]{0,300}+”'


def _unquoted(tags: str) -> re.Pattern[str]:
    return re.compile(rf"{_CODE}|{_QUOTED}|(?P<tag>{tags})", re.MULTILINE)


_THOUGHTS = "(?i:think|thinking|thought|reasoning|seed:think)"
_THOUGHTS_AT_MOST = 20  # in one reply, since each can take a pass over it
_MENTIONS_AT_MOST = 8  # of its own tags, in one thought
_OPENS = rf"<{_THOUGHTS}>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis<\|message\|>"
_CLOSES = re.compile(rf"</{_THOUGHTS}>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>")
_THINKING = _unquoted(f"(?P<opens>{_OPENS})|{_CLOSES.pattern}")
_STRAY = _unquoted(r"</?tool_(?:response|result)>|<\|(?:im_end|eot_id|endoftext|end|return)\|>|<end_of_turn>")
_CALL = _unquoted(
    r"<(?:\w{1,16}:)?(?:tool_calls?|tool_use|function_calls?)>|<tools>(?=\s*+\{)|<function=|<(?:function|invoke) name="
    r"|\[TOOL_(?:CALLS|REQUEST)\]"
    r"|<[|｜](?:python_tag|tool[_▁]call[\w▁]{0,20})[|｜]>|(?:<\|channel\|>\w{1,16} )?to=functions\.|functools(?=\[)"
)
_HEADING = _unquoted(r"^ {0,3}#{1,6}\s")

_SENTENCE_ENDS = tuple(".!?…。！？")
_LEADS_IN = re.compile(r"(?:[:：]\s*|[^\s.!?…。！？] +|[(\[{'‘«*_=/|,-])\Z")
_NAMES_IT = re.compile(r"(?:\b(?:an?|the|tag|token|is|with|by|of|or|and|to|at|in|as|like)|[:：])\s*\Z")
_GOES_ON = re.compile(r" +[a-zà-ÿа-я(=–—→-]|[.,;:)'’»…]")
_LOOSE_CALL = re.compile(r"\[?\s*(?:Action: *|functions\.)?([\w-]+)(?:\((?:\w+ ?=|[\"'{)])|\s*(?:Action Input: *)?\{)")
# With no word around it, or only a promise to act, a code block explains nothing.
_PROMISE = r"(?i:[^`\n]{0,200}?\b(?:let me|let's|I'll|I will|I need to) (?!show|explain|give)[^`\n]{0,200}+\s++)"
_FENCED = re.compile(rf"{_PROMISE}?```\w*\s((?:(?!```).)*+)(?:```)?", re.DOTALL)
_BARE_JSON = _unquoted(r"^[\[{]|(?<=[:.!] )\{")
_NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
_ARGUMENT_KEYS = {"arguments", "parameters", "args", "input", "tool_input", "action_input"}
_WRAPPERS = ("tool_calls", "tool_call", "function_call", "function")


def without_markup(text: str) -> str:
    """The answer, less the model's thinking and a template's stray tags."""
    if text.lstrip().startswith(("{", "[")) and _json(text, partial=False) is not None:
        return text.strip()
    text = _without_thinking(text)
    pieces, done = [], 0
    for tag in _tags(_STRAY, text):
        if not (_stands_alone(tag) or done):
            break
        pieces.append(text[done : tag.start()])
        done = tag.end()
    return "".join([*pieces, text[done:]]).strip()


def is_call(text: str, tools: Collection[str]) -> bool:
    """Whether the text is an attempt to call a tool."""
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    ends_in_code = text.endswith((">", "}", "]", ")", "```"))
    if tag := next(_tags(_CALL, text), None):
        rest = text[tag.end() : tag.end() + 300].lstrip()
        names_a_tool = any(name in tools for name in re.findall(r"[\w-]+", rest))
        has_payload = rest.startswith(("{", "[", "<", '"', *tools))
        is_markup = not fenced and _stands_alone(tag) and (has_payload or not tag.start())
        if is_markup or (has_payload and names_a_tool and (ends_in_code or re.search(r"</tool_call>\s+[A-Z]", text))):
            return True
    if (loose := _LOOSE_CALL.match(text)) and loose[1] in tools and ends_in_code:
        return True
    # After words, JSON is a call only if nothing follows it.
    start = next((tag.start() for tag in _tags(_BARE_JSON, text)), None)
    return start is not None and (ends_in_code or not start) and _is_json_call(text[start:], tools)


def headings(text: str) -> list[int]:
    """Where each heading starts."""
    return [tag.start() for tag in _tags(_HEADING, text)]


def _without_thinking(text: str) -> str:
    pieces: list[str] = []
    done = 0
    while len(pieces) < _THOUGHTS_AT_MOST and (tag := next(_tags(_THINKING, text, done), None)):
        if not tag["opens"]:
            # Some templates put the opening tag in the prompt.
            if done or not (_stands_alone(tag) or _answer_starts(tag)):
                break
            done = tag.end()
            continue
        close = _close(text, tag.end())
        leads = not text[done : tag.start()].strip()
        answer_follows = close and text[close.end() :].strip() and not _GOES_ON.match(text, close.end())
        is_ours = leads or "think>" in tag[0]  # in mid-answer, <reasoning> may be any XML
        if not ((is_ours and _stands_alone(tag)) or (leads and answer_follows)):
            break  # from here on, the answer is about the tags
        pieces.append(text[done : tag.start()])
        done = close.end() if close else len(text)
    return "".join([*pieces, text[done:]])


def _close(text: str, start: int) -> re.Match[str] | None:
    """The tag that ends a thought, which may speak of its own tags, or leave a quote open."""
    alone = filter(_stands_alone, islice(_tags(_THINKING, text, start), _MENTIONS_AT_MOST + 1))
    closing = takewhile(lambda tag: not tag["opens"], alone)
    return next(chain(closing, _CLOSES.finditer(text, start)), None)


def _tags(pattern: re.Pattern[str], text: str, start: int = 0) -> Iterator[re.Match[str]]:
    return (found for found in pattern.finditer(text, start) if found["tag"])


def _stands_alone(tag: re.Match[str]) -> bool:
    """Whether the tag is no part of a sentence, and no example that a colon brings in."""
    before = tag.string[max(tag.start() - 8, 0) : tag.start()]
    return before.endswith(_SENTENCE_ENDS) or not (_LEADS_IN.search(before) or _GOES_ON.match(tag.string, tag.end()))


def _answer_starts(tag: re.Match[str]) -> bool:
    """Whether a new sentence follows at once, or a new paragraph does and no word has brought the tag in."""
    before, after = tag.string[max(tag.start() - 8, 0) : tag.start()], tag.string[tag.end() : tag.end() + 3]
    return after[:1].isupper() or (after.startswith("\n\n") and after[2:].isupper() and not _NAMES_IT.search(before))


def _json(text: str, *, partial: bool) -> object:
    try:
        return from_json(text, allow_partial=partial)
    except ValueError:
        return None


def _is_json_call(text: str, tools: Collection[str]) -> bool:
    return _names_call(_json(text, partial=True) or _json(text.replace("'", '"'), partial=True), tools)


def _names_call(value: object, tools: Collection[str]) -> bool:
    if isinstance(value, list):
        return bool(value) and _names_call(value[0], tools)
    if not isinstance(value, dict):
        return False
    names = [name.removeprefix("functions.") for key in _NAME_KEYS if isinstance(name := value.get(key), str)]
    if any(name in tools for name in names):
        # With a description, it is a tool's definition.
        return "description" not in value and (len(value) == 1 or bool(_ARGUMENT_KEYS & value.keys()))
    return any(_names_call(value.get(key), tools) for key in _WRAPPERS)
