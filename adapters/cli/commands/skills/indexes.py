"""A scope's search index, profiles and vectors. Unlike a turn, a command waits until they are made."""

from collections.abc import Mapping

from rich.console import Console
from rich.progress import track

from adapters.cli.context import Storage
from adapters.cli.output import warn
from app.search.model_files import SearchModelError
from app.skills.vector_store import VectorStore
from skills_store.disk.listing import StoredSkill
from skills_store.scopes import Scope
from skills_store.search.index import Index
from skills_store.search.profiles import profiles_of


def get_ready(storage: Storage, scope: Scope) -> None:
    """Makes all three, so that the bot's first answer after a large change need not."""
    skills = storage.ledger.sweep(scope).skills
    cache = storage.ledger.folder(scope).cache
    profiles_of(skills, {}, cache)
    Index(cache).sync(skills)
    filled_store(storage, scope, skills)


def filled_store(storage: Storage, scope: Scope, skills: Mapping[str, StoredSkill]) -> VectorStore | None:
    """The vector store with these skills in it, or None if search must go by words alone."""
    if not (skills and (model := storage.settings.search.model)):
        return None
    try:
        store = VectorStore.open(model, storage.settings, storage.database, storage.ledger)
    except SearchModelError as error:
        warn(f"The search model {model} cannot be used, so search goes by words alone. {error}")
        return None
    console = Console(stderr=True)
    batches = store.batches(skills)
    for batch in track(batches, "Indexing", console=console, transient=True, disable=not console.is_terminal):
        store.fill(scope, batch)
    return store
