"""A skill's vectors: one for its name and description, and one for each of its first passages."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from app.search.embedder import Embedder
from app.search.pooling import Vector
from skills_store.disk.listing import StoredSkill
from skills_store.format.document import MAX_DESCRIPTION, decode, digest, parse, read_file
from skills_store.format.prose import opening_words
from skills_store.problems import UnusableError
from skills_store.search.finds import written_in
from skills_store.search.index.query import ends
from state.background import give_way

PASSAGES = 4
PASSAGE_WORDS = 80
_SCALE = 127  # a number is kept in one byte, which moves a likeness by about 0.002
_ASKED_CHARS = 500  # about what the model reads
_REMEMBERED = 20_000  # texts, at under 1 kB each


def vectors_of(embedder: Embedder, skill: StoredSkill) -> bytes | None:
    """A skill's vectors as they are stored, or None if its file has changed since it was listed."""
    with suppress(UnusableError):
        raw = read_file(skill.path)
        if digest(raw) == skill.digest:
            document = parse(decode(raw))
            name, words = skill.name.replace("-", " "), opening_words(document.body)[: PASSAGES * PASSAGE_WORDS]
            texts = [" ".join([skill.description[:MAX_DESCRIPTION], *written_in(document.fields)])]
            texts += [" ".join(words[at : at + PASSAGE_WORDS]) for at in range(0, len(words), PASSAGE_WORDS)]
            return b"".join(_as_stored(embedder, f"{name}: {text}") for text in texts)
    return None


def with_memory(embedder: Embedder) -> Callable[[str], Vector]:
    """Embeds each text once, for the unanswered questions that are compared again whenever another comes."""
    stored = lru_cache(_REMEMBERED)(partial(_as_stored, embedder))
    return lambda text: np.divide(np.frombuffer(stored(text), np.int8), _SCALE, dtype=np.float32)


def _as_stored(embedder: Embedder, text: str) -> bytes:
    give_way()
    return np.rint(embedder.embed(text) * _SCALE).astype(np.int8).tobytes()


class Matrix:
    """The vectors of one scope's skills. Never changed once it is made."""

    def __init__(
        self, skills: Mapping[str, StoredSkill], size: int, stored: Mapping[str, bytes], before: "Matrix | None" = None
    ) -> None:
        """Takes each skill's vectors from the matrix `before`, or else from `stored`."""
        self.skills = skills
        self.numbers = np.empty((len(skills), 1 + PASSAGES, size), np.int8)
        self.rows = {skill.digest: row for row, skill in enumerate(skills.values())}
        for row, skill in enumerate(skills.values()):
            if before and skill.digest in before.rows:
                self.numbers[row] = before.numbers[before.rows[skill.digest]]
            else:
                found = np.frombuffer(stored[skill.digest], np.int8).reshape(-1, size)
                self.numbers[row, : len(found)], self.numbers[row, len(found) :] = found, found[-1]


class Likeness:
    """Likeness in meaning for one search, over the scopes in view."""

    def __init__(self, embedder: Embedder, matrices: Sequence[Matrix], embed: Callable[[str], Vector]) -> None:
        self._embedder = embedder
        self._matrices = matrices
        self._embed = cache(lambda text: embed(ends(text, _ASKED_CHARS, 0.6)))

    def of_skills(self, text: str) -> list[dict[str, float]]:
        return [
            dict(zip(matrix.skills, self._of_rows(text, matrix.numbers).tolist(), strict=True))
            for matrix in self._matrices
        ]

    def of_skill(self, text: str, position: int, name: str) -> float:
        matrix = self._matrices[position]
        row = matrix.rows[matrix.skills[name].digest] if name in matrix.skills else None
        return 0.0 if row is None else float(self._of_rows(text, matrix.numbers[row : row + 1])[0])

    def between(self, one: str, other: str) -> float:
        return float(self._embedder.likeness(self._embed(one), self._embed(other)))

    def among(self, texts: Sequence[str]) -> list[list[float]]:
        vectors = np.array([self._embed(text) for text in texts])
        return [self._embedder.likeness(vectors, each).tolist() for each in vectors]

    def _of_rows(self, text: str, rows: NDArray[np.int8]) -> Vector:
        """The mean of the description's likeness and the best passage's."""
        alike = self._embedder.likeness(rows, self._embed(text) / np.float32(_SCALE))
        means: Vector = (alike[:, 0] + alike[:, 1:].max(axis=1)) / 2
        return means
