"""A skill's vectors as they are stored: one for the whole, one for its description, and one for each passage."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.search.embedder import Embedder
from skills_store.disk.listing import StoredSkill
from skills_store.format.document import MAX_DESCRIPTION
from skills_store.search.finds import written_in
from skills_store.search.index.names import squash
from skills_store.search.index.weights import read_listed
from skills_store.search.passages import passages_of
from skills_store.search.words import humps
from state.background import give_way

SCALE = 127  # a number is kept in one byte, which moves a likeness by about 0.002
MOST_PASSAGES = 3000  # of one skill; only a page of tiny sections has more, and those go by words alone
_KEY_BYTES = 8
_MARKUP = re.compile(r"```\w*|[`*#>\[|]|(?<!\S)(?:[-+]|\d+\.)(?!\S)")
_LETTERS = re.compile("[A-Za-z]+")


def texts_of(skill: StoredSkill) -> list[str] | None:
    """What the model is given of a skill: its description, then each passage. None if its file has changed."""
    as_listed, _, document = read_listed(skill)
    if not as_listed:
        return None
    name, outline = skill.name.replace("-", " "), document.outline()
    titles = [outline.title] if squash(name) in squash(outline.title) else [name, outline.title]
    texts = [f"{name}: {' '.join([skill.description[:MAX_DESCRIPTION], *written_in(document.fields)])}"]
    for passage in passages_of(outline)[:MOST_PASSAGES]:
        headings = ", ".join(filter(None, [*titles, *passage.headings])).replace("_", " ")
        spaced = _LETTERS.sub(lambda word: " ".join(humps(word[0])), headings)  # the model cannot read CamelCase
        texts.append(f"{spaced}: {' '.join(_MARKUP.sub(' ', passage.text).split())}")
    return texts


def vectors_of(embedder: Embedder, texts: list[str], earlier: Iterable[bytes], most: int | None) -> tuple[bytes, bool]:
    """The stored form, and whether it is complete. It embeds only what is not in `earlier`, and at `most` that many."""
    known = {row["key"].tobytes(): row["numbers"] for each in earlier for row in rows_in(each, embedder.size)}
    keys = [hashlib.blake2b(text.encode(errors="replace"), digest_size=_KEY_BYTES).digest() for text in texts]
    lacking = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
    known |= {key: quantized(embedder, lacking[key]) for key in list(lacking)[:most]}
    made = [(key, known[key]) for key in keys if key in known]
    mean = np.mean([numbers for _, numbers in made], axis=0)
    whole = np.rint(mean * SCALE / (np.linalg.norm(mean) or 1)).astype(np.int8)
    stored = b"".join(key + numbers.tobytes() for key, numbers in [(bytes(_KEY_BYTES), whole), *made])
    return stored, len(made) == len(keys)


def rows_in(stored: bytes, size: int) -> NDArray[Any]:
    """Each vector's `numbers`, with the `key` of its text."""
    return np.frombuffer(stored, np.dtype([("key", f"V{_KEY_BYTES}"), ("numbers", np.int8, size)]))


def quantized(embedder: Embedder, text: str) -> NDArray[np.int8]:
    give_way()
    return np.rint(embedder.embed(text) * SCALE).astype(np.int8)
