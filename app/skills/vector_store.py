"""Makes the vectors that skills lack, and keeps them in the database for later runs and replicas. Every call blocks."""

import random
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Self

from app.search import model_files
from app.settings import Settings
from app.skills.ledger import Ledger
from skills_store.disk.cache import code_digest
from skills_store.disk.listing import StoredSkill
from skills_store.scopes import Scope
from state.db.database import Database
from state.records import revisions, vectors

if TYPE_CHECKING:  # numpy and onnxruntime are loaded only with a search model
    from app.search.embedder import Embedder
    from app.search.vectors import Likeness, Matrix

_FIRST = 2  # vectors: a skill's description and its first passage, which are enough to search by meaning
_FIRST_BATCH = 16
_LATER_BATCH = 4
_EARLIER = 3  # revisions in which to look for a passage's vector


def stored_names(model: str) -> tuple[str, str]:
    """What a model's complete vectors and its first ones are stored under. Other code may find other passages."""
    complete = f"{model}:{code_digest().hex()[:12]}"
    return complete, f"{complete}:first"


class VectorStore:
    def __init__(self, database: Database, ledger: Ledger, embedder: "Embedder") -> None:
        from app.search.vectors import with_memory

        self._database = database
        self._ledger = ledger
        self._embedder = embedder
        self._complete, self._first = stored_names(embedder.key)
        self._embed_once = with_memory(embedder)

    @classmethod
    def open(cls, model: str, settings: Settings, database: Database, ledger: Ledger) -> Self:
        """Finds and loads the search model. Raises `SearchModelError`."""
        files = model_files.find(model, settings.base_dir)
        from app.search.embedder import Embedder

        return cls(database, ledger, Embedder(files))

    def batches(self, skills: Mapping[str, StoredSkill], first: bool = False) -> list[list[StoredSkill]]:
        """The skills that lack some vectors, or their `first` ones. The order is random, so replicas share the work."""
        lacking, size = self._lacking(list(skills.values()), first), _FIRST_BATCH if first else _LATER_BATCH
        random.shuffle(lacking)
        return [lacking[start : start + size] for start in range(0, len(lacking), size)]

    def fill(self, scope: Scope | None, batch: Sequence[StoredSkill], first: bool = False) -> None:
        """Makes and stores the vectors of a batch, or its `first` ones. With no scope, they are bundled skills."""
        from app.search.skill_vectors import texts_of, vectors_of

        made = {
            skill: vectors_of(self._embedder, texts, self._earlier(scope, skill), _FIRST if first else None)
            for skill in self._lacking(batch, first)
            if (texts := texts_of(skill))
        }
        with self._ledger.locked(*([scope] if scope else [])) as connection:
            if scope:  # what was purged meanwhile must stay erased
                heads = {skill: revisions.head(connection, scope.key, skill.name) for skill in made}
                made = {skill: made[skill] for skill, head in heads.items() if head and head.digest == skill.digest}
            complete = {skill.digest: numbers for skill, (numbers, done) in made.items() if done}
            vectors.store(connection, self._first, {it.digest: made[it][0] for it in made if it.digest not in complete})
            vectors.store(connection, self._complete, complete)
            vectors.erase_replaced(connection, self._embedder.key, self._complete, complete)

    def matrix(self, skills: Mapping[str, StoredSkill], before: "Matrix | None" = None) -> "Matrix | None":
        """The vectors of these skills, or None until every one has its first."""
        from app.search.vectors import Matrix

        digests = {skill.digest for skill in skills.values()}
        new = digests - (before.rows.keys() if before else set())
        wanted = new | digests.intersection(before.unfinished if before else ())
        with self._database.transaction(writes=False) as connection:
            # The first ones first: a skill whose vectors are finished meanwhile is then found all the same.
            begun = vectors.stored(connection, self._first, new)
            if new - begun - vectors.stored(connection, self._complete, new - begun):
                return None
            first = vectors.load(connection, self._first, begun)
            complete = vectors.load(connection, self._complete, wanted)
        if before and before.skills is skills and not complete:
            return before
        stored = first | complete
        return (
            Matrix(skills, self._embedder.size, stored, wanted - complete.keys(), before)
            if new <= stored.keys()
            else None
        )

    def meaning(self, matrices: Sequence["Matrix"], *, remembering: bool = False) -> "Likeness":
        from app.search.vectors import Likeness

        return Likeness(self._embedder, matrices, self._embed_once if remembering else self._embedder.embed)

    def _lacking(self, skills: Sequence[StoredSkill], first: bool) -> list[StoredSkill]:
        digests = {skill.digest for skill in skills}
        with self._database.transaction(writes=False) as connection:
            for name in (self._first, self._complete) if first else (self._complete,):
                digests -= vectors.stored(connection, name, digests)
        return [skill for skill in skills if skill.digest in digests]

    def _earlier(self, scope: Scope | None, skill: StoredSkill) -> list[bytes]:
        """What this model has already made of the skill's text and of its latest revisions."""
        with self._database.transaction(writes=False) as connection:
            history = revisions.history(connection, scope.key, skill.name)[-_EARLIER:] if scope else []
            digests = {skill.digest, *(each.digest for each in history if each.digest)}
            return vectors.made_by(connection, self._embedder.key, digests)
