"""Any order of edits, renames and deletions on both sides loses no edit, and settles."""

import re
import shutil
import tempfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from state.records import revisions
from tests.support.git import Synced, runbook
from tests.support.installation import OPS, skill_text

EDIT, TOPIC = re.compile(r"edit\d+"), re.compile(r"topic\d+")
PICK, PART = st.integers(0, 3), st.integers(1, 3)


class BothSides(RuleBasedStateMachine):
    """Each edit adds a word of its own. Only a deletion that saw it, or an approver's choice, may take it away."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.bot = Synced(self.folder)
        self.git, self.numbers = self.bot.repository, count()
        self.owed, self.deleted, self.contested = set(), set(), set()
        self.merged = None
        for as_skill in (False, True, False):
            self.git_adds(as_skill)
        self.sync()

    def fresh(self, kind):
        word = f"{kind}{next(self.numbers)}"
        self.owed |= {word} if kind != "name" else set()
        return word

    def skill(self, pick):
        return (names := self.bot.names()) and names[pick % len(names)]

    def file(self, pick):
        paths = sorted(str(path.relative_to(self.git.work)) for path in self.git.work.rglob("*.md"))
        return paths and paths[pick % len(paths)]

    def forgive(self, text):
        self.owed -= {*EDIT.findall(text), *TOPIC.findall(text)}

    @rule(as_skill=st.booleans())
    def git_adds(self, as_skill):
        name, text = self.fresh("name"), runbook(self.fresh("topic"))
        self.git.commit({f"{name}/SKILL.md": skill_text(name, text)} if as_skill else {f"ops/{name}.md": text})

    @rule(pick=PICK, part=PART)
    def git_edits(self, pick, part):
        if path := self.file(pick):
            self.git.edit(path, f"Step {part} ", f"Step {part} {self.fresh('edit')} ")

    @rule(pick=PICK)
    def git_renames(self, pick):
        if path := self.file(pick):
            name = self.fresh("name")
            self.git.rename(path, f"{name}/SKILL.md" if path.endswith("SKILL.md") else f"ops/{name}.md")

    @rule(pick=PICK)
    def git_deletes(self, pick):
        if path := self.file(pick):
            text = (self.git.work / path).read_text()
            self.forgive(text)
            self.deleted.update(TOPIC.findall(text))
            self.git.commit({path: None})

    @rule()
    def slack_adds(self):
        self.bot.save(self.fresh("name"), runbook(self.fresh("topic")))

    @rule(pick=PICK, part=PART)
    def slack_edits(self, pick, part):
        if name := self.skill(pick):
            self.bot.patch(name, f"Step {part} ", f"Step {part} {self.fresh('edit')} ")

    @rule(pick=PICK)
    def slack_renames(self, pick):
        if name := self.skill(pick):
            self.bot.rename(name, self.fresh("name"))

    @rule(pick=PICK)
    def slack_deletes(self, pick):
        if name := self.skill(pick):
            self.forgive(text := self.bot.text(name))
            self.deleted.update(TOPIC.findall(text))
            self.bot.delete(name)

    @rule()
    def round(self):
        self.sync()

    def sync(self):
        news = self.bot.sync("--allow-deletes", code=None)
        assert "refused" not in news.values(), self.bot.rows
        assert sorted(each.name for each in self.bot.conflicts()) == sorted(k for k in news if news[k] == "conflict")
        return news

    @rule(how=st.sampled_from(["merge", "squash", "rebase"]), first=st.booleans())
    def pull_request_is_merged(self, how, first):
        if first:
            self.sync()
        is_open = self.git.pull_request() and (tip := self.git.remote("rev-parse", "skillbook")) != self.merged
        if is_open and self.git.merge(how):
            self.merged = tip

    @rule(take_gits=st.booleans())
    def approver_decides(self, take_gits):
        for conflict in self.bot.conflicts():
            slacks, gits = ((text or b"").decode() for text in (conflict.before, conflict.after))
            won, lost = (gits, slacks) if take_gits else (slacks, gits)
            self.owed -= {word for word in EDIT.findall(lost) + TOPIC.findall(lost) if not re.search(rf"{word}\b", won)}
            self.contested.update(TOPIC.findall(slacks + gits))
            self.bot.decide(conflict, take_gits)

    def teardown(self):
        try:
            self.settle()
        finally:
            self.bot.close()
            shutil.rmtree(self.folder)

    def settle(self):
        for _ in range(2):  # a choice that is made late can meet a newer commit
            self.sync()
            self.approver_decides(take_gits=len(self.owed) % 2)
        self.sync()
        assert not self.git.pull_request() or self.git.merge("squash")
        self.sync()
        assert (self.sync(), self.git.pull_request()) == ({}, [])
        files = {row["name"]: (self.git.work / row["path"]).read_text() for row in self.bot.rows}
        assert (sorted(files), len(files)) == (self.bot.names(), len(self.git.paths("main")))
        for row in self.bot.rows:
            assert row["name"] in Path(row["path"]).with_suffix("").parts
            assert self.bot.text(row["name"]).partition("\n# ")[2] == ("\n" + files[row["name"]]).partition("\n# ")[2]
            past = self.bot.call(revisions.history, OPS.key, row["name"])
            assert past[0].action == "create"
        everything = " ".join(files.values())
        assert self.owed <= {*EDIT.findall(everything), *TOPIC.findall(everything)}
        topics = [TOPIC.search(text)[0] for text in files.values()]
        assert len(set(topics)) == len(topics)
        assert (self.deleted - self.contested).isdisjoint(topics)


TestBothSides = pytest.mark.slow(BothSides.TestCase)
TestBothSides.settings = settings(max_examples=15, stateful_step_count=25)
