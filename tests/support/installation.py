"""A data folder and its database, reached as the bot does and as the operator's commands do."""

import json
import os
import subprocess
import time

from typer.testing import CliRunner

from app.settings.sections import SkillsSettings
from app.skills.edits import ANY, Applied, Put
from app.skills.ledger import Ledger
from app.skills.writer import SkillWriter, Source
from skills_store.scopes import Scope
from state.records import approvals, revisions
from state.records.approval_kinds import Proposal
from tests.support import forks
from tests.support.databases import open_database

OPS, WEB = Scope("channel/T1/COPS"), Scope("channel/T1/CWEB")
ALICE = Source("UALICE")

# SQLite keeps no list of those who wait, so the command makes a file when it pauses between two tries for the lock.
_TELLS_OF_WAITING = """
import pathlib, sys, time, types
from adapters.cli.main import main
from state.db import engines

waiting = pathlib.Path(sys.argv.pop(1))
engines.time = types.SimpleNamespace(**vars(time) | {"sleep": lambda seconds: waiting.touch() or time.sleep(seconds)})
main()
"""
_WAITING = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


def skill_text(name, body="Check the pods.\n", description="What to do"):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}".encode()


class Installation:
    def __init__(self, folder, database_url, max_skills=5000):
        self.data = folder / "data"
        self.database = open_database(database_url, self.data)
        self.ledger = Ledger(self.database, self.data)
        self.writer = SkillWriter(self.database, self.ledger, SkillsSettings(max_skills=max_skills), ())
        self.config = folder / "skillbook.toml"
        self.config.write_text(f'database_url = "{database_url}"\n' if database_url else "")

    def close(self):
        self.database.close()

    def save(self, name, body="Check the pods.\n", scope=OPS, source=ALICE, description="What to do"):
        outcome = self.writer.apply(scope, Put(name, skill_text(name, body, description), ANY), source)
        assert isinstance(outcome, Applied), outcome
        return outcome.revision

    def path(self, name, scope=OPS):
        return self.data / "skills" / scope.key / name / "SKILL.md"

    def by_hand(self, name, raw, scope=OPS):
        self.path(name, scope).parent.mkdir(parents=True, exist_ok=True)
        self.path(name, scope).write_bytes(raw)

    def files(self):
        root = self.data / "skills"
        return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}

    def call(self, work, *args, **kwargs):
        with self.database.transaction() as connection:
            return work(connection, *args, **kwargs)

    def history(self, name, scope=OPS):
        """Each revision's action, author and text."""
        found = self.call(revisions.history, scope.key, name)
        return [(each.action, each.author, self.call(revisions.content, each)) for each in found]

    def propose(self, name, after, id="p1"):
        before, now = self.path(name).read_bytes(), time.time()
        asked = {"id": id, "key": id, "work": id, "author": "UBOB", "channel": OPS.id, "thread": "1.0"}
        change = {"scope": OPS.key, "name": name, "action": "update", "before": before, "after": after}
        shown = {"inherited": False, "reason": "clearer", "warnings": "", "at": now, "expires_at": now + 600}
        self.call(approvals.add, Proposal(**asked, **change, **shown))

    def run(self, *arguments):
        from adapters.cli.main import cli

        return CliRunner().invoke(cli, ["--config", str(self.config), *map(str, arguments)], catch_exceptions=False)

    def json(self, *arguments):
        result = self.run(*arguments, "--json")
        assert result.exit_code == 0, result.output
        return [json.loads(line) for line in result.stdout.splitlines()]

    def spawn(self, *arguments):
        """The command in a process of its own."""
        command = forks.command("-c", _TELLS_OF_WAITING, self.config.with_name("waiting"), "--config", self.config)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SKILLBOOK_")}
        return subprocess.Popen([*command, *arguments], env=environment, stdout=subprocess.PIPE, text=True)

    def is_waited_for(self):
        """Whether a spawned command has come to a lock that it cannot have."""
        if not self.database.shared:
            return self.config.with_name("waiting").exists()
        with self.database.transaction(writes=False) as connection:
            return bool(connection.exec_driver_sql(_WAITING).scalar())
