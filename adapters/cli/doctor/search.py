"""The search model, and the vectors that it has made so far."""

from contextlib import closing, suppress

from adapters.cli.doctor.finding import Diagnosis, counted, ok, warning
from app.search import model_files
from app.settings import Settings
from app.settings.sections import DEFAULT_SEARCH_MODEL
from skills_store.disk.folder import SkillFolder
from skills_store.scopes import scopes_on_disk, skills_root
from state.db.database import Database
from state.errors import DatabaseError
from state.records import vectors


def check_search(settings: Settings) -> list[Diagnosis]:
    if (model := settings.search.model) is None:
        return [ok("search", f'By words alone. search.model = "{DEFAULT_SEARCH_MODEL}" adds search by meaning.')]
    from app.search.embedder import Embedder

    try:
        embedder = Embedder(model_files.find(model, settings.base_dir))
    except model_files.SearchModelError as failure:
        fix = "Correct search.model, let this machine reach the hub once, or name a folder with the model's files."
        return [warning("search", f"{model} cannot be used, so search goes by words alone. {failure}", fix)]
    if lacking := _lacking(settings, embedder.key):
        message = f"{model} works, but no vectors are stored for {counted(lacking, 'skill')}."
        fix = "The running bot makes them. Until then, search goes by words alone where those skills are."
        return [warning("search", message, fix)]
    return [ok("search", f"By words and by meaning, with {model}.")]


def _lacking(settings: Settings, model: str) -> int:
    root, digests, stored = skills_root(settings.data_dir), [], set[str]()
    with suppress(OSError, DatabaseError):  # other checks report these
        folders = [*(root / scope.key for scope in scopes_on_disk(root)), settings.agent.dir / "skills"]
        digests = [skill.digest for folder in folders for skill in SkillFolder(folder).sweep().skills.values()]
        if digests and Database.exists(settings.database_url, settings.data_dir):
            with (
                closing(Database.open(settings.database_url, settings.data_dir)) as database,
                database.transaction(writes=False) as connection,
            ):
                stored = vectors.stored(connection, model, digests)
    return sum(digest not in stored for digest in digests)
