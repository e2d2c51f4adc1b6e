"""When two texts are the same, for merges, flags, reviews and pulled copies.

Editors and git change line endings and byte-order marks unasked, so those are no change. White space in code always is.
"""

import codecs
import re

from skills_store.format.description import is_made_up
from skills_store.format.document import decode, digest
from skills_store.format.header import read_header
from skills_store.problems import UnusableError

_CODE_OR_SPACE = re.compile(r"(`++[^`]*+`++|\\[ \t]*+\n|\n[ \t]++)|[ \t]*+\n(?![ \t])|[ \t]++")


def normalized(raw: bytes) -> bytes:
    """The form of a text to compare, merge or hash: line feeds, one of them at the end, and no byte-order mark."""
    text = raw.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n").rstrip(b"\n")
    return text and text + b"\n"


def same_text(first: bytes | None, second: bytes | None) -> bool:
    """Whether two files differ in nothing but line endings and a byte-order mark. None stands for no file."""
    return first == second or (first is not None and second is not None and normalized(first) == normalized(second))


def saved_like(raw: bytes, model: bytes) -> bytes:
    """The same text, with the line ending and the byte-order mark of `model`."""
    ending = re.search(rb"\r\n|\r|\n", model)
    text = re.sub(rb"\r\n|\r|\n", ending[0] if ending else b"\n", raw.removeprefix(codecs.BOM_UTF8))
    return codecs.BOM_UTF8 * model.startswith(codecs.BOM_UTF8) + text


def guidance_digest(raw: bytes) -> str:
    """A digest of what a skill tells its reader. Its name, its metadata and the wrapping of prose do not count."""
    from skills_store.markdown.parser import parse  # it loads markdown-it

    try:
        header = read_header(decode(normalized(raw)))
    except UnusableError:
        return digest(normalized(raw))
    # A made-up description only repeats the text, and each release may word it differently.
    page, description = parse(header.body), "" if is_made_up(header) else header.text_of("description")
    told: list[object] = [description.split(), page.definitions]
    for block in page.tokens:
        text = _unwrapped(block.content) if block.type == "inline" else block.content
        told.append((block.type, block.tag, block.level, block.info, text, block.meta))
    return digest(repr(told).encode())


def _unwrapped(prose: str) -> str:
    """The prose on one line. Indented lines and those after a backslash stay, since they may be unfenced code."""
    return _CODE_OR_SPACE.sub(lambda found: found[1] or " ", prose)
