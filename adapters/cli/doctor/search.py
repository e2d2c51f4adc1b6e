"""The search model, and the vectors that it has made so far."""

from contextlib import suppress

from adapters.cli.doctor.diagnosis import Diagnosis, ok, warning
from app.search import model_files
from app.settings import Settings
from app.settings.sections import DEFAULT_SEARCH_MODEL
from app.skills.vector_store import stored_names
from skills_store.disk.listing import Listing
from skills_store.phrases import counted
from state.db.database import Database
from state.errors import DatabaseError
from state.records import vectors


def check_search(settings: Settings, database: Database | None, listings: list[Listing]) -> Diagnosis:
    if (model := settings.search.model) is None:
        return ok("search", f'By words alone. search.model = "{DEFAULT_SEARCH_MODEL}" adds search by meaning.')
    from app.search.embedder import Embedder

    try:
        embedder = Embedder(model_files.find(model, settings.base_dir))
    except model_files.SearchModelError as failure:
        fix = "Correct search.model, let this machine reach the hub once, or name a folder with the model's files."
        return warning("search", f"{model} cannot be used, so search goes by words alone. {failure}", fix)
    digests, stored = [skill.digest for listing in listings for skill in listing.skills.values()], set[str]()
    if database:
        with suppress(DatabaseError), database.transaction(writes=False) as connection:  # other checks report that
            stored = stored.union(*(vectors.stored(connection, name, digests) for name in stored_names(embedder.key)))
    if lacking := sum(digest not in stored for digest in digests):
        message = f"{model} works, but no vectors are stored for {counted(lacking, 'skill')}."
        fix = "The running bot makes them. Until then, search goes by words alone where those skills are."
        return warning("search", message, fix)
    return ok("search", f"By words and by meaning, with {model}.")
