"""From text in any script to the terms that it is searched by."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import pairwise

import Stemmer

from skills_store.search.stop_words import STOP_WORDS

LONGEST_WORD = 80
ROOT_CHARS = 5
SHORTEST_SPELLED = 4  # letters, for a typo to be corrected

# Scripts that put no space between words: Thai, Lao, Burmese, Khmer, Japanese, Chinese. Korean joins endings.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af"
_MARKS = "\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # vowel signs, which \w leaves out
_WORD = re.compile(rf"[{_UNSPACED}]{{1,{LONGEST_WORD}}}|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_KANA_ONLY = re.compile("[\u3041-\u309f]+")  # endings and particles
ASCII_GAPS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Z]{2})(?=[A-Z][a-z](?<!s))")
# The commonest endings of German, Dutch and the Romance languages: a message is too short to tell its language by.
_ENDING = re.compile(r"(?<=[a-z]{6})(?:en|er|ar|ir|ez|[aeo])$")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]")


class _Stemmers(threading.local):
    """One thread's own stemmers, since a stemmer keeps state."""

    def __init__(self) -> None:
        self.english = Stemmer.Stemmer("english", 0)
        self.russian = Stemmer.Stemmer("russian", 0)


_stemmers = _Stemmers()


def words(text: str) -> list[str]:
    """The text's words in order, with their case, and with CamelCase still whole."""
    if text.isascii():
        return chunks(text)
    return [word for chunk in chunks(text) for word in words_in(chunk)]


def chunks(text: str) -> list[str]:
    """The pieces between spaces and ASCII punctuation. Each is one word, unless it has other characters."""
    return text.encode(errors="replace").translate(ASCII_GAPS).decode().split()


def words_in(chunk: str) -> list[str]:
    return [chunk] if chunk.isascii() else _WORD.findall(unicodedata.normalize("NFKC", chunk))


def humps(word: str) -> list[str]:
    return [word] if word[1:].islower() else _HUMP.split(word)


def stems(word: str) -> tuple[str, ...]:
    """The stems of a word's parts, in order, without stop words."""
    return _stems(word) if len(word) <= LONGEST_WORD else ()


def stems_in(text: str) -> list[str]:
    """The stems of a text's words, in order."""
    return [stem for word in words(text) for stem in stems(word)]


@lru_cache(maxsize=4096)
def _stems(word: str) -> tuple[str, ...]:
    if _IS_UNSPACED.match(word):
        pairs = [first + second for first, second in pairwise(word)] or [word]
        return tuple(pair for pair in pairs if pair not in STOP_WORDS and not _KANA_ONLY.fullmatch(pair))
    parts = (_fold(part) for part in humps(word))
    return tuple(_stem(part) for part in parts if len(part) > 1 and part not in STOP_WORDS)


def joined(word: str) -> str | None:
    """The stem of a CamelCase word as a whole, since `GitHub` is also typed `github`."""
    if len(word) > LONGEST_WORD or len(humps(word)) == 1:
        return None
    return _stem(_fold(word))


def root(stem: str) -> str | None:
    """What a stem shares with its relatives where English rules do not reach: postgres and postgresql, or German."""
    return "~" + stem[:ROOT_CHARS] if len(stem) >= ROOT_CHARS and stem.isalpha() else None


def _fold(word: str) -> str:
    word = word.casefold()
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word)))


def _stem(word: str) -> str:
    stemmer = _stemmers.russian if "а" <= word[0] <= "я" else _stemmers.english
    return _ENDING.sub("", stemmer.stemWord(word))
