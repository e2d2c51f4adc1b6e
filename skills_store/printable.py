"""Characters that a reader cannot see, and the ways to show text that may hold them."""

import regex

_INVISIBLE = r"\p{Default_Ignorable_Code_Point}"
_SHAPING = r"\p{Join_Control}\p{Variation_Selector}"  # invisible, but emoji, Persian and Hindi need them
_CONTROLS = r"\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}"

_ASCII = bytes(range(128))
INVISIBLE = regex.compile(f"{_INVISIBLE}+")
_BLANK = regex.compile(f"[{_INVISIBLE}\N{BRAILLE PATTERN BLANK}]")
_NEEDLESS = regex.compile(f"(?V1)[{_INVISIBLE}--[{_SHAPING}]]")
_UNSAFE = regex.compile(f"(?V1)[[{_INVISIBLE}{_CONTROLS}]--[{_SHAPING}]]")


def visible(text: str) -> str:
    """The text without any invisible character. It is for matching: it spoils emoji and some scripts."""
    return INVISIBLE.sub("", text) if INVISIBLE.search(non_ascii(text)) else text


def non_ascii(text: str) -> str:
    """The text's characters beyond ASCII. They are mostly few, and far quicker to search than all of it."""
    if text.isascii():
        return ""
    return text.encode(errors="surrogatepass").translate(None, _ASCII).decode(errors="surrogatepass")


def is_legible(text: str) -> bool:
    """Whether a reader sees each character for what it is. Of the blanks, only a plain space passes."""
    return text.isprintable() and (text.isascii() or not _BLANK.search(text))


def flattened(text: str) -> str:
    """The words of the text, with single spaces between them, and nothing that drives a terminal or hides."""
    if not is_legible(text):
        text = _UNSAFE.sub(" ", _NEEDLESS.sub("", text))
    return " ".join(text.split())


def escaped(text: str) -> str:
    """The text on one line, with its controls, its invisible characters and a name's stray bytes spelt as escapes."""
    return _UNSAFE.sub(lambda found: _escape(found[0]), text)


def _escape(char: str) -> str:
    return f"\\x{ord(char) & 0xFF:02x}" if "\udc80" <= char <= "\udcff" else ascii(char)[1:-1]
