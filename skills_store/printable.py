"""Other people's words and file names, where they must neither drive a terminal nor start a line of their own."""

from unicodedata import category

_UNSAFE = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_JOINERS = "\u200c\u200d"  # which emoji and some scripts need


def one_line(text: str) -> str:
    """With control characters, and a name's bytes that are not text, spelt out as escapes."""
    return text if text.isprintable() else "".join(map(_spelt, text))


def _spelt(char: str) -> str:
    if "\udc80" <= char <= "\udcff":
        return f"\\x{ord(char) & 0xFF:02x}"
    return ascii(char)[1:-1] if category(char) in _UNSAFE and char not in _JOINERS else char
