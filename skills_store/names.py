"""A skill's name: which spellings are allowed, and how one is made from a folder or a title."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Container, Iterable

from skills_store.problems import UnusableError

MAX_NAME = 64

_NAME = re.compile(rf"[a-z0-9_-][a-z0-9._-]{{0,{MAX_NAME - 1}}}")
_OUTSIDE = re.compile(r"[^a-z0-9._-]")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})|(?<=[A-Z])(?=[A-Z][a-rt-z])")
_UNACCENTED = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i"}
_PLAIN_LETTERS = str.maketrans(_UNACCENTED)  # letters that Unicode does not take apart
_HASH_CHARS = 6
_CLOSE = 60  # per cent of two names' characters that they share, in order


class Spellings(tuple[str, ...]):
    """The name that a title or a folder gives, and then its older spellings, which a stored skill may have."""

    __slots__ = ()

    @property
    def name(self) -> str:
        return self[0]

    @property
    def former(self) -> str:
        """The name with its dots, underscores and runs of hyphens."""
        return self[1]

    def among(self, names: Container[str]) -> str:
        """The spelling that is among these names, or else the one for a new skill."""
        # Beside an `x-html`, which `x.html.md` used to give, `x` is another file's skill.
        return next((each for each in (*self[2:], *self[:2]) if each in names), self.name)


def is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def check_name(name: str) -> None:
    if is_name(name):
        return
    if len(name) > MAX_NAME:
        raise UnusableError("name", f"A skill's name has at most {MAX_NAME} characters; this one has {len(name):,}.")
    raise UnusableError(
        "name",
        "A skill's name has only lower-case letters, digits, '.', '_' and '-', and does not start with '.'. "
        "For example: deploy-check.",
    )


def name_from_folder(folder: str) -> str:
    """What a folder on disk is known by: lower case, `-` for other characters, and a hash where letters were lost."""
    if is_name(folder):
        return folder
    lowered = unicodedata.normalize("NFC", folder).lower()  # macOS spells accents in two characters
    name = _OUTSIDE.sub("-", lowered).lstrip(".")
    lost = any(character.isalnum() and not character.isascii() for character in lowered)
    if is_name(name) and name.strip("-") and not lost:
        return name
    stem = re.sub("-+", "-", name).lstrip("-.")[: MAX_NAME - _HASH_CHARS - 1].rstrip("-")
    return f"{stem or 'skill'}-{_mark(lowered)}"


def conforming(text: str) -> str:
    """A name as the Agent Skills specification wants it: letters and digits, with single hyphens between them."""
    return re.sub("[._-]+", "-", name_from_folder(text)).strip("-") or f"skill-{_mark(text)}"


def spellings_of_name(given: str) -> Spellings:
    """The spellings of a name that someone chose, for a folder or in a header. A valid name is kept as it is."""
    return Spellings((given if is_name(given) else conforming(given), name_from_folder(given)))


def spellings_of_title(title: str) -> Spellings:
    words = re.findall(r"[^\W_]+(?:\.\d+)*", _WORD_START.sub(" ", _without_accents(title)).replace("'", ""))
    former = name_from_folder("-".join(words).lower().translate(_PLAIN_LETTERS) or title)
    return Spellings((conforming(former), former))


def name_from_title(title: str) -> str:
    """The skill name for a title: `KubeAPIDown` and `Kube API: down!` both give `kube-api-down`."""
    return spellings_of_title(title).name


def keeps_letters(title: str) -> bool:
    """Whether every letter of the title can be spelt in a skill's name."""
    return all(each.isascii() for each in _without_accents(title).lower().translate(_PLAIN_LETTERS) if each.isalnum())


def nearest(name: str, names: Iterable[str]) -> list[str]:
    """Up to three names that the asker may have meant, likeliest first."""
    from rapidfuzz import fuzz, process  # slow to load, and most commands never need it

    wanted = _OUTSIDE.sub("-", name[: 2 * MAX_NAME].lower())
    ranked = process.extract(wanted, sorted(names), scorer=fuzz.ratio, limit=None)
    return [other for other, score, _ in ranked if score >= _CLOSE or (len(wanted) > 2 and wanted in other)][:3]


def _mark(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:_HASH_CHARS]


def _without_accents(text: str) -> str:
    return unicodedata.normalize(
        "NFC", re.sub("(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text))
    )
