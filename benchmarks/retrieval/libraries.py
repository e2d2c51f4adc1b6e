"""The libraries and messages, in a data folder that the bot's own `Library` reads."""

import json
import random
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from adapters.sandbox import TEAM
from app.settings import Settings
from app.skills.ledger import Ledger
from app.skills.library import Library
from app.skills.vector_store import VectorStore
from app.skills.view import SkillView
from skills_store.disk.folder import SkillFolder
from skills_store.names import name_from_folder
from skills_store.scopes import Scope
from state.db.database import Database
from tests.support.bot import SKILLBOOK, skill_text

DATA = Path(__file__).with_name("data")
ALERT_SHAPES = (
    "[FIRING:1] {alert} (shop warning)\n{text}",
    "Triggered #4711: {alert} | Urgency: High\n{text}",
    "{alert}: {text}",
    "what do I do about the {alert} alert? {text}",
)


@dataclass(frozen=True)
class Case:
    scope: Scope
    text: str
    accept: frozenset[str]


def lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def scope_named(name: str) -> Scope:
    return Scope.channel(TEAM, f"C{name.upper()}")


def pool_of(corpus: Path) -> dict[str, Path]:
    files = (corpus / line for line in (corpus / "retrieval/pool.txt").read_text(encoding="utf-8").splitlines())
    return {name_from_folder(file.parent.name): file for file in files}


def write_small(team: str, folder: Path) -> None:
    for skill in lines(DATA / f"{team}-skills.jsonl"):
        (folder / skill["name"]).mkdir(parents=True)
        text = skill_text(skill["name"], skill["body"], json.dumps(skill["description"]))
        (folder / skill["name"] / "SKILL.md").write_text(text, encoding="utf-8")


class Libraries:
    def __init__(self, corpus: Path, folder: Path) -> None:
        self._settings = Settings(base_dir=folder)
        self._database = Database.open(None, self._settings.data_dir)
        self._ledger = Ledger(self._database, self._settings.data_dir)
        self._library = Library(self._database, self._ledger, SkillFolder(folder / "none"))
        self._pool, retrieval = pool_of(corpus), corpus / "retrieval"

        runbooks = scope_named("runbooks")
        command = [SKILLBOOK, "skills", "import", corpus.absolute() / "runbooks", "--scope", runbooks.key, "--json"]
        imported = subprocess.run(command, cwd=folder, env={}, capture_output=True, check=True).stdout.splitlines()
        names = {Path(each["path"]).stem: each["name"] for each in map(json.loads, imported) if each["name"]}

        def over_runbooks(text: str, row: dict) -> Case:
            return Case(runbooks, text, frozenset(names[stem] for stem in row["accept"]))

        alerts = lines(retrieval / "alerts.jsonl")
        self.sets = {
            "on-call": [over_runbooks(row["query"], row) for row in lines(retrieval / "oncall-questions.jsonl")],
            "more on-call": [over_runbooks(row["query"], row) for row in lines(DATA / "oncall-more.jsonl")],
            "alerts": [over_runbooks(shape.format(**row), row) for shape in ALERT_SHAPES for row in alerts],
            "alerts' bare texts": [over_runbooks(row["text"], row) for row in alerts],
        }
        for team in ("support", "ops"):
            write_small(team, self._ledger.root / scope_named(team).key)
            asked = lines(DATA / f"{team}-questions.jsonl")
            self.sets[f"ten {team}"] = [
                Case(scope_named(team), row["query"], frozenset(row["accept"])) for row in asked
            ]

        whole, source = self._copy("pool", list(self._pool)), random.Random(0)
        self.requests: dict[str, list[Case]] = {}
        self.sets["four"] = []
        for at, row in enumerate(lines(retrieval / "queries.jsonl")):
            wanted = frozenset([name_from_folder(row["skill"])])
            self.requests.setdefault(row["source"], []).append(Case(whole, row["query"], wanted))
            others = source.sample(sorted(self._pool.keys() - wanted), 4)
            self.sets["four"] += [
                Case(self._copy(f"with{at}", [*wanted, *others[:3]]), row["query"], wanted),
                Case(self._copy(f"without{at}", others), row["query"], frozenset()),
            ]

    async def view(self, case: Case) -> SkillView:
        view = await self._library.view_of({case.scope: None})
        await view.search("", 1)  # which waits for the whole index, as a catalog does not
        return view

    def use(self, model: str) -> None:
        store = self._library.vectors = VectorStore.open(model, self._settings, self._database, self._ledger)
        for scope in self._ledger.scopes():
            for batch in store.batches(self._ledger.sweep(scope).skills):
                store.fill(scope, batch)

    def _copy(self, label: str, names: list[str]) -> Scope:
        for name in names:
            (folder := self._ledger.root / scope_named(label).key / name).mkdir(parents=True)
            shutil.copy(self._pool[name], folder / "SKILL.md")
        return scope_named(label)
