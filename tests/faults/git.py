"""A team that commits to the repository of one channel's skills, and merges the bot's pull requests."""

import asyncio
import random
import shlex
import subprocess
import time
from collections import Counter, defaultdict
from contextlib import asynccontextmanager

from adapters.sandbox import TEAM
from tests.faults.aim import program
from tests.faults.git_checker import Sides
from tests.faults.script import LAST_LINE, SKILLS
from tests.support.bot import skill_text
from tests.support.git import Repository

EVERY = 20  # messages
SETTLE_S = 60

_LAST_NOTE = "Those are the notes."
# Git's people write far enough from Slack's for the two to merge, unless they are in a dispute.
_BODY = f"# Notes\n\n{_LAST_NOTE}\n\n# Steps\n\nLook first.\n\n# Entries\n\n{LAST_LINE}"
_MERGES = {
    "merge": ("merge", "--no-ff", "--no-commit", "origin/skillbook"),
    "squash": ("merge", "--squash", "origin/skillbook"),
    "rebase": ("cherry-pick", "--keep-redundant-commits", "--no-merges", "main..origin/skillbook"),
}


class Team:
    def __init__(self, folder, seed, bot, channel, disputed):
        """`disputed` are the names of the skills that both sides will change in the same place."""
        self.channel, self._scope, self._bot = channel, f"channel/{TEAM}/{channel}", bot
        self.skills = [*SKILLS, *disputed]
        self.counts = Counter()
        self._folder = folder
        self._chance = random.Random(seed)
        self._repository = Repository(folder)
        self._checkout = asyncio.Lock()
        self._disputes = 0  # that are under way
        self._notes = defaultdict(list)  # by skill
        self._latest = SKILLS[0], _LAST_NOTE
        self._repository.commit({_path(name): skill_text(name, _BODY) for name in self.skills}, "Add the runbooks")

    def furnish(self, aim, every_s):
        """Gives the settings. The remote's hooks say when a replica fetches a commit, and when its push has arrived."""
        pushed = f"grep -q refs/heads/skillbook || exit 0\n{aim.announcement('pushing')}"
        program(self._repository.bare / "hooks" / "post-receive", pushed, "sleep 0.05")
        packing = program(self._folder / "packing", aim.announcement("taking a commit"), 'exec "$@"')
        (self._folder / ".gitconfig").write_text(f"[uploadpack]\npackObjectsHook = {shlex.quote(packing)}\n")
        aim.awaited["taking a commit"] = lambda: (self._bot.path(self._latest[0], self._scope), self._latest[1])
        remote = {"url": str(self._repository.bare), "scope": self._scope, "push_to": "skillbook", "every_s": every_s}
        return {"git": {"team": remote}}

    def live(self, name):
        return self._bot.read(name, self._scope) or ""

    async def work(self):
        """A commit, and now and then a merge."""
        async with self._checkout:
            await asyncio.to_thread(self._commit, self._chance.choice(SKILLS), _LAST_NOTE)
            if not self._disputes and self._chance.random() < 0.5:
                await asyncio.to_thread(self._merge, self._chance.choice(list(_MERGES)))

    @asynccontextmanager
    async def dispute(self, name):
        """Commits a line in the very place where the block has had Slack put one, before that can be merged."""
        async with self._checkout:
            self._disputes += 1
        yield
        async with self._checkout:
            await asyncio.to_thread(self._commit, name, LAST_LINE)
            self._disputes -= 1

    def has_arrived(self, name):
        return self._notes[name][-1] in self.live(name)

    async def settle(self, is_waiting):
        """Commits to each skill once more, and merges until the sides agree, or for as long as anyone would."""
        for name in SKILLS:
            await asyncio.to_thread(self._commit, name, _LAST_NOTE)
        deadline = time.monotonic() + SETTLE_S
        while time.monotonic() < deadline:
            await asyncio.to_thread(self._merge, "merge")
            if all(each.live == each.branch or is_waiting(name) for name, each in self.sides().items()):
                return
            await asyncio.sleep(0.3)

    def sides(self):
        return {
            name: Sides(self.live(name), self._repository.show(_path(name), "main"), self._notes[name])
            for name in self.skills
        }

    def _commit(self, name, before):
        self.counts["git commits"] += 1
        note = f"Note g{self.counts['git commits']:05}."
        self._notes[name].append(note)
        self._latest = name, note
        self._repository.edit(_path(name), before, f"{note}\n{before}", message=note)

    def _merge(self, how):
        """As a host does it: not if it conflicts, and not if the pull request has changed meanwhile."""
        repository = self._repository
        repository.git("fetch", "--prune")
        if repository.attempt("diff", "--quiet", "main...origin/skillbook").returncode != 1:
            return
        if not repository.attempt(*_MERGES[how]).returncode:
            repository.git("commit", "--allow-empty", "-m", "Merge the pull request")
            repository.git("push", "--force", "origin", "HEAD:refs/merging/next")
            merged, offered = repository.git("rev-parse", "HEAD", "origin/skillbook").split()
            steps = f"verify refs/heads/skillbook {offered}\nupdate refs/heads/main {merged}\n"
            argv = ["git", "--git-dir", repository.bare, "update-ref", "--stdin"]
            if not subprocess.run(argv, input=steps, text=True, capture_output=True).returncode:
                self.counts[f"pull requests merged: {how}"] += 1
                self.counts["pull requests merged"] += 1
                return
        repository.attempt("cherry-pick", "--abort")
        repository.git("reset", "--hard", "origin/main")


def _path(name):
    return f"{name}/SKILL.md"
