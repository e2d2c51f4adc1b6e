"""Bytes as text. What we keep or obey must be UTF-8; what is only shown to a model may be in any encoding."""

from skills_store.problems import UnusableError

_CONTROLS = bytes.maketrans(b"\x01\x02\x03\a\b\f\x1b\x1e\x1f", b" " * 9)


def strict_text(raw: bytes) -> str:
    """The text of a skill or of settings, with its line endings and no byte-order mark. Raises `UnusableError`."""
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        message = "The file is not UTF-8 text, but perhaps UTF-16 or Windows-1252. Save it as UTF-8."
        raise UnusableError("encoding", message, line) from error
    if "\0" in text:
        message = "The file is not UTF-8 text: it holds NUL bytes, as binary files and UTF-16 do. Save it as UTF-8."
        raise UnusableError("binary", message)
    return text


def any_text(raw: bytes) -> str | None:
    """The text of a log or the like, in any encoding and cut anywhere. None if it is binary."""
    from chardet import EncodingEra, detect

    # A terminal's colours and a protocol's separators would count as signs of a binary file.
    encoding = detect(raw.translate(_CONTROLS), encoding_era=EncodingEra.MODERN_WEB)["encoding"]
    return raw.decode(encoding, "replace") if encoding else None
