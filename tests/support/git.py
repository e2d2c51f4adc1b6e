"""A team's repository: a bare one that the bot syncs with, and someone's checkout of it."""

import json
import os
import subprocess

import tomli_w

from app.skills.edits import ANY, Applied, Delete, Patch, Put
from app.skills.writer import Source
from state.records import approvals
from state.records.approval_kinds import Status
from tests.support.installation import ALICE, OPS, Installation

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d7a' * 16}\nsize 12345\n"
_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"} | {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Git Author"), ("EMAIL", "author@example.com"))
}

# Or each commit, fetch and push starts another process, which finds nothing to do.
_NO_UPKEEP = "[maintenance]\nauto = false\n[receive]\nautogc = false\n"
_PROTECTS = """#!/bin/sh
[ -n "$REMOTE_USER$SSH_CONNECTION" ] && [ "$1" = refs/heads/{branch} ] || exit 0
echo 'Changes must be made through a pull request.' >&2
exit 1
"""


def runbook(title, *changes):
    """Its steps are far enough apart for git to merge a change to each."""
    text = f"# {title}\n\nUse this when {title} goes wrong.\n" + "".join(
        f"\n## Part {number}\n\nStep {number} of {title}.\n" for number in (1, 2, 3)
    )
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


class Repository:
    """Made in the folder, unless it has one. It names no path outside the folder, which can therefore be copied."""

    def __init__(self, folder, object_format="sha1"):
        self.bare, self.work = folder / "remote.git", folder / "checkout"
        if self.bare.exists():
            return
        self.work.mkdir(parents=True)
        self.git("init", "--bare", "--template=", f"--object-format={object_format}", "-b", "main", self.bare)
        self.git("init", "--template=", f"--object-format={object_format}", "-b", "main")
        self.git("remote", "add", "origin", "../remote.git")
        for config in (self.bare / "config", self.work / ".git/config"):
            config.write_text(config.read_text() + _NO_UPKEEP)

    def attempt(self, *words, **env):
        return subprocess.run(["git", *map(str, words)], cwd=self.work, env=_ENVIRONMENT | env, capture_output=True)

    def git(self, *words, **env):
        done = self.attempt(*words, **env)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def remote(self, *words):
        return self.git("--git-dir", self.bare, *words)

    def commit(self, files=(), message="Change the runbooks", *, to="main", date=None):
        """A file with no content is deleted. Gives the commit's id."""
        for path, content in dict(files).items():
            file = self.work / path
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", message, *(["--date", date] if date else []))
        self.git("push", "origin", f"HEAD:{to}")
        return self.git("rev-parse", "HEAD").strip()

    def rename(self, old, new):
        (self.work / new).parent.mkdir(parents=True, exist_ok=True)
        self.git("mv", old, new)
        return self.commit()

    def edit(self, path, old, new, **how):
        text = (self.work / path).read_bytes().decode()
        assert old in text
        return self.commit({path: text.replace(old, new)}, **how)

    def review(self, path, old, new):
        """Someone's commit on the bot's branch."""
        self.git("fetch")
        self.git("checkout", "--detach", "origin/skillbook")
        commit = self.edit(path, old, new, to="skillbook")
        self.git("checkout", "main")
        return commit

    def merge(self, how="merge"):
        """The pull request from the bot's branch. Says whether it could be merged."""
        self.git("fetch", "--prune")
        words = {
            "merge": ["merge", "--no-ff", "--no-edit", "origin/skillbook"],
            "squash": ["merge", "--squash", "origin/skillbook"],
            "rebase": ["cherry-pick", "--keep-redundant-commits", "main..origin/skillbook"],
        }[how]
        if self.attempt(*words).returncode:
            self.attempt("cherry-pick", "--abort")
            self.git("reset", "--hard", "origin/main")
            return False
        self.commit(message="Merge the pull request")
        return True

    def show(self, path, branch="skillbook"):
        return self.remote("show", f"{branch}:{path}")

    def paths(self, branch="skillbook"):
        return self.remote("ls-tree", "-r", "-z", "--name-only", branch).split("\0")[:-1]

    def pull_request(self):
        """What the bot's branch would change."""
        if "skillbook" not in self.remote("branch"):
            return []
        return self.remote("diff", "--name-status", "--no-renames", "main...skillbook").replace("\t", " ").splitlines()

    def refuse_pushes(self, refuse=True):
        hook = self.bare / "hooks/pre-receive"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text("#!/bin/sh\necho 'pushes are frozen' >&2\nexit 1\n" if refuse else "#!/bin/sh\n")
        hook.chmod(0o755)

    def protect(self, branch):
        """The host refuses pushes to it, or with None to no branch. The team's own, which come by path, still pass."""
        hook = self.bare / "hooks/update"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(_PROTECTS.format(branch=branch))
        hook.chmod(0o755)


class Synced(Installation):
    """An installation whose scope is synced with `repository`. A change in Slack is the writer's, by a person."""

    def __init__(self, folder, database_url=None):
        super().__init__(folder, database_url)
        self.repository, self._general = Repository(folder), self.config.read_text()
        self.configure()

    def configure(self, **changes):
        table = {"url": "./remote.git", "scope": OPS.key, "push_to": "skillbook"} | changes
        table = {key: value for key, value in table.items() if value is not None}
        self.config.write_text(self._general + tomli_w.dumps({"git": {"team": table}}))

    def sync(self, *options, code=0):
        """The status of each name that has news."""
        self.last = self.run("sync", "--json", *options)
        assert code in (None, self.last.exit_code), self.last.output
        self.rows = [json.loads(line) for line in self.last.stdout.splitlines()]
        return {row["name"]: row["status"] for row in self.rows if row["status"] != "unchanged"}

    def text(self, name):
        return self.path(name).read_bytes().decode()

    def names(self):
        return sorted(path.parent.name for path in self.path("any").parents[1].glob("*/SKILL.md"))

    def patch(self, name, old, new, source=ALICE):
        assert isinstance(outcome := self.writer.apply(OPS, Patch(name, old, new), source), Applied), outcome

    def delete(self, name):
        assert isinstance(self.writer.apply(OPS, Delete(name), ALICE), Applied)

    def rename(self, name, new):
        assert isinstance(self.writer.move(OPS, name, OPS, new, ALICE), Applied)

    def restore(self, name, number):
        assert isinstance(self.writer.apply(OPS, self.writer.earlier_text(OPS, name, number), ALICE), Applied)

    def conflicts(self):
        return [self.call(approvals.get, each.id) for each in self.call(approvals.pending_proposals)]

    def decide(self, conflict, take_gits):
        """What a click does."""
        if take_gits:
            put = Put(conflict.name, conflict.after, ANY, conflict.action == "restore", conflict.skill)
            assert isinstance(self.writer.apply(OPS, put, Source("git", None, "UBOB", conflict.id)), Applied)
        else:
            self.call(approvals.settle, conflict, Status.REJECTED, "UBOB")
