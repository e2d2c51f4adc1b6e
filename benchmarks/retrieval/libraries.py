"""The libraries and messages, in a data folder that the bot's own `Library` reads."""

import json
import random
import shutil
import subprocess
from collections.abc import Iterable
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
SANDBOX_SKILLS = Path(__file__).parents[2] / "adapters/cli/dev/skills/oncall"
GITLAB, JUSTICE = "gitlab-com--runbooks", "ministryofjustice--cloud-platform"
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


def names_by_path(records: Iterable[dict], pages: Path) -> dict[str, str]:
    """Each imported skill's name, by its file's path within the folder."""
    return {
        Path(each["path"]).relative_to(pages.absolute()).as_posix(): each["name"] for each in records if each["name"]
    }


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
    def __init__(self, corpus: Path, handbooks: Path, folder: Path) -> None:
        self._settings = Settings(base_dir=folder)
        self._database = Database.open(None, self._settings.data_dir)
        self._ledger = Ledger(self._database, self._settings.data_dir)
        self._library = Library(self._database, self._ledger, SkillFolder(folder / "none"))
        self._pool, retrieval = pool_of(corpus), corpus / "retrieval"

        def imported(pages: Path, scope: Scope) -> dict[str, str]:
            command = [SKILLBOOK, "skills", "import", pages.absolute(), "--scope", scope.key, "--json"]
            records = subprocess.run(command, cwd=folder, env={}, capture_output=True).stdout.splitlines()
            return names_by_path(map(json.loads, records), pages)

        def over_pages(scope: Scope, by_path: dict[str, str], file: Path) -> list[Case]:
            return [Case(scope, row["query"], frozenset(map(by_path.get, row["pages"]))) for row in lines(file)]

        runbooks, gitlab, justice = map(scope_named, ("runbooks", "gitlab", "justice"))
        names = {Path(path).stem: name for path, name in imported(corpus / "runbooks", runbooks).items()}
        in_gitlab, in_justice = imported(handbooks / GITLAB, gitlab), imported(handbooks / JUSTICE, justice)

        def over_runbooks(text: str, row: dict) -> Case:
            return Case(runbooks, text, frozenset(names[stem] for stem in row["accept"]))

        alerts = lines(retrieval / "alerts.jsonl")
        self.sets = {
            "GitLab": over_pages(gitlab, in_gitlab, handbooks / "questions.jsonl"),
            "more GitLab": over_pages(gitlab, in_gitlab, DATA / "gitlab-more.jsonl"),
            "Ministry of Justice": over_pages(justice, in_justice, DATA / "justice-questions.jsonl"),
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
        shutil.copytree(SANDBOX_SKILLS, self._ledger.root / (sandbox := scope_named("sandbox")).key)
        asked = lines(DATA / "sandbox-questions.jsonl")
        self.sets["the sandbox's four"] = [Case(sandbox, row["query"], frozenset(row["accept"])) for row in asked]

        whole, source = self._copy("pool", list(self._pool)), random.Random(0)
        in_pool = {file.relative_to(corpus).as_posix(): name for name, file in self._pool.items()}
        self.sets["deep in 774 skills"] = over_pages(whole, in_pool, DATA / "skills-questions.jsonl")
        self.sets["four"] = []
        for at, row in enumerate(lines(retrieval / "queries.jsonl")):
            wanted = frozenset([name_from_folder(row["skill"])])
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
