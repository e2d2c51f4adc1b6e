"""Pictures that an export has embedded in a text. A short mark stands in for each, by which it can be put back."""

import hashlib
import re

_PICTURE = re.compile(rb"(data:image/[\w.+-]{1,20};)base64,[A-Za-z0-9+/=]{100,}+")
_MARK = re.compile(rb"data:image/[\w.+-]{1,20};left-out,[0-9a-f]{8}")


def without_pictures(raw: bytes) -> bytes:
    return _PICTURE.sub(_mark, raw)


def with_pictures(raw: bytes, original: bytes) -> bytes:
    pictures = {_mark(found): found[0] for found in _PICTURE.finditer(original)}
    return _MARK.sub(lambda found: pictures.get(found[0], found[0]), raw)


def has_marks(raw: bytes) -> bool:
    return _MARK.search(raw) is not None


def _mark(picture: re.Match[bytes]) -> bytes:
    return picture[1] + b"left-out," + hashlib.sha256(picture[0]).hexdigest()[:8].encode()
