"""The terms that a conversation asks for, at a cost that does not grow with its length."""

from skills_store.index.weights import pairs
from skills_store.index.words import joined, root, stems, words

NAMED_CHARS = 16_000  # read for exact names
WORDED_CHARS = 2_000  # read for words
PAIR = 0.3
ROOT = 0.3


def ends(text: str, chars: int) -> str:
    """A thread's subject is at its start, and what is wanted now is at its end."""
    return text if len(text) <= chars else f"{text[: chars // 2]}\n{text[-chars // 2 :]}"


def asked(text: str) -> tuple[dict[str, float], dict[str, float]]:
    """The text's own terms, and the related ones that only help to rank, with their weights."""
    text = ends(text, WORDED_CHARS)
    own: dict[str, float] = {}
    related = dict.fromkeys(pairs(text), PAIR)
    for word in words(text):
        for stem in stems(word):
            own[stem] = own.get(stem, 0.7) + 0.3 if own.get(stem, 0) < 1.5 else own[stem]
        if whole := joined(word):
            related[whole] = 1.0
    for stem in own:
        if shared := root(stem):
            related[shared] = ROOT
    return own, related
