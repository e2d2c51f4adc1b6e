"""A scope's vectors in memory, and a text's likeness to its skills and their passages."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from app.search.embedder import Embedder
from app.search.pooling import Vector
from app.search.skill_vectors import SCALE, quantized, rows_in
from skills_store.disk.listing import StoredSkill
from skills_store.search.index.query import ends

_ASKED_CHARS = 500  # about what the model reads
_REMEMBERED = 20_000  # texts, at under 1 kB each
_BEFORE_PASSAGES = 2  # rows: the whole and the description


def with_memory(embedder: Embedder) -> Callable[[str], Vector]:
    """Embeds each text once, for the unanswered questions that are compared again whenever another comes."""
    stored = lru_cache(_REMEMBERED)(partial(quantized, embedder))
    return lambda text: np.divide(stored(text), SCALE, dtype=np.float32)


class Matrix:
    """The vectors of one scope's skills, a row for each. Never changed once it is made."""

    def __init__(
        self,
        skills: Mapping[str, StoredSkill],
        size: int,
        stored: Mapping[str, bytes],
        unfinished: Collection[str],
        before: "Matrix | None" = None,
    ) -> None:
        """Takes each skill's vectors from `stored`, or else from the matrix `before`. All three go by digest."""
        self.skills, self.unfinished = skills, unfinished
        blocks = [
            before.numbers[before.rows[skill.digest]]
            if before and skill.digest not in stored
            else rows_in(stored[skill.digest], size)["numbers"]
            for skill in skills.values()
        ]
        self.numbers: NDArray[np.int8] = np.concatenate(blocks or [np.empty((0, size), np.int8)])
        self.bounds = np.cumsum([0, *map(len, blocks)])
        spans = map(slice, self.bounds[:-1].tolist(), self.bounds[1:].tolist())
        self.rows: dict[str, slice] = {skill.digest: span for skill, span in zip(skills.values(), spans, strict=True)}


class Likeness:
    """Likeness in meaning for one search, over the scopes in view."""

    def __init__(self, embedder: Embedder, matrices: Sequence[Matrix], embed: Callable[[str], Vector]) -> None:
        self._embedder = embedder
        self._matrices = matrices
        self._embed = cache(lambda text: embed(ends(text, _ASKED_CHARS, 0.6)))

    def of_skills(self, text: str) -> list[dict[str, float]]:
        return [
            dict(zip(matrix.skills, _by_skill(self._of_rows(text, matrix.numbers), matrix.bounds), strict=True))
            for matrix in self._matrices
        ]

    def of_skill(self, text: str, position: int, name: str) -> float:
        matrix = self._matrices[position]
        if name not in matrix.skills:
            return 0.0
        alike = self._of_rows(text, matrix.numbers[matrix.rows[matrix.skills[name].digest]])
        return _by_skill(alike, np.array([0, len(alike)]))[0]

    def of_passages(self, text: str, position: int, name: str) -> list[float]:
        matrix = self._matrices[position]
        if name not in matrix.skills or (digest := matrix.skills[name].digest) in matrix.unfinished:
            return []
        return list(self._of_rows(text, matrix.numbers[matrix.rows[digest]][_BEFORE_PASSAGES:]).tolist())

    def between(self, one: str, other: str) -> float:
        return float(self._embedder.likeness(self._embed(one), self._embed(other)))

    def among(self, texts: Sequence[str]) -> list[list[float]]:
        vectors = np.array([self._embed(text) for text in texts])
        return [self._embedder.likeness(vectors, each).tolist() for each in vectors]

    def _of_rows(self, text: str, rows: NDArray[np.int8]) -> Vector:
        return self._embedder.likeness(rows, self._embed(text) / np.float32(SCALE))


def _by_skill(alike: Vector, bounds: NDArray[np.int64]) -> list[float]:
    """Each skill's likeness: partly the whole's, and partly its best row's, the more so the longer it is."""
    starts = bounds[:-1]
    whole = alike[starts]
    alike[starts] = -1
    share = np.maximum(np.diff(bounds) - _BEFORE_PASSAGES, 4) ** -0.5
    return list((share * whole + (1 - share) * np.maximum.reduceat(alike, starts)).tolist())
