"""Makes the vectors that skills lack, and keeps them in the database for later runs and replicas. Every call blocks."""

import random
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Self

from app.search import model_files
from app.settings import Settings
from app.skills.ledger import Ledger
from skills_store.disk.listing import StoredSkill
from skills_store.scopes import Scope
from state.db.database import Database
from state.records import revisions, vectors

if TYPE_CHECKING:  # numpy and onnxruntime are loaded only with a search model
    from app.search.embedder import Embedder
    from app.search.vectors import Likeness, Matrix

_BATCH = 16


class VectorStore:
    def __init__(self, database: Database, ledger: Ledger, embedder: "Embedder") -> None:
        from app.search.vectors import with_memory

        self._database = database
        self._ledger = ledger
        self._embedder = embedder
        self._embed_once = with_memory(embedder)

    @classmethod
    def open(cls, model: str, settings: Settings, database: Database, ledger: Ledger) -> Self:
        """Finds and loads the search model. Raises `SearchModelError`."""
        files = model_files.find(model, settings.base_dir)
        from app.search.embedder import Embedder

        return cls(database, ledger, Embedder(files))

    def lacking(self, skills: Sequence[StoredSkill]) -> list[StoredSkill]:
        with self._database.transaction(writes=False) as connection:
            stored = vectors.stored(connection, self._embedder.key, {skill.digest for skill in skills})
        return [skill for skill in skills if skill.digest not in stored]

    def batches(self, skills: Mapping[str, StoredSkill]) -> list[list[StoredSkill]]:
        """The skills that lack vectors, in a random order, so that replicas share the work."""
        lacking = self.lacking(list(skills.values()))
        random.shuffle(lacking)
        return [lacking[start : start + _BATCH] for start in range(0, len(lacking), _BATCH)]

    def fill(self, scope: Scope | None, batch: Sequence[StoredSkill]) -> None:
        """Makes and stores the vectors of a batch. With no scope, they are bundled skills."""
        from app.search.vectors import vectors_of

        made = [(skill, numbers) for skill in self.lacking(batch) if (numbers := vectors_of(self._embedder, skill))]
        with self._ledger.locked(*([scope] if scope else [])) as connection:
            if scope:  # what was purged meanwhile must stay erased
                heads = {skill.name: revisions.head(connection, scope.key, skill.name) for skill, _ in made}
                made = [each for each in made if (head := heads[each[0].name]) and head.digest == each[0].digest]
            vectors.store(connection, self._embedder.key, {skill.digest: numbers for skill, numbers in made})

    def matrix(self, skills: Mapping[str, StoredSkill], before: "Matrix | None" = None) -> "Matrix | None":
        """The vectors of these skills, or None until every one has them."""
        from app.search.vectors import Matrix

        wanted = {skill.digest for skill in skills.values()} - (before.rows.keys() if before else set())
        with self._database.transaction(writes=False) as connection:
            ready = vectors.stored(connection, self._embedder.key, wanted) == wanted
            stored = vectors.load(connection, self._embedder.key, wanted) if ready else {}
        return Matrix(skills, self._embedder.size, stored, before) if stored.keys() == wanted else None

    def meaning(self, matrices: Sequence["Matrix"], *, remembering: bool = False) -> "Likeness":
        from app.search.vectors import Likeness

        return Likeness(self._embedder, matrices, self._embed_once if remembering else self._embedder.embed)
