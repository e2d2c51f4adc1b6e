"""An engineer's machine: a throw-away home, a project, the pinned coding CLIs and a loopback model.

    with coding_machine(tmp_path) as machine:            # skips the test without CODING_CLIS
        machine.install("claude", "deploy-check")        # or put files under machine.home or machine.project
        request = machine.turn("claude", skills=("deploy-check",))
        assert request.listed == {"deploy-check"}
        assert body_of("other") not in request.text

Inside the block the working folder is the project, and the environment is the machine's and nothing else.
`machine.skillbook("exec", …)` runs the command there; `machine.model.requests` is all that the model received.
`turn` takes a config's fields, such as `extra_skills`. It blocks, so an async test calls it with `asyncio.to_thread`.
"""

import contextlib
import dataclasses
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import psutil
import pytest

from loadouts import make_agent
from loadouts.choices import AgentChoice, Choices
from tests.support import forks
from tests.support.coding_model import CodingModel
from tests.support.paths import ROOT

CLIS = os.environ.get("CODING_CLIS") and Path(os.environ["CODING_CLIS"]).absolute() / "node_modules/.bin"
NODE = shutil.which("node")
MODELS = {"claude": "claude-opus-5", "codex": "gpt-5.5", "pi": "mock/small"}
USER_SKILLS = {"claude": ".claude/skills", "codex": ".codex/skills", "pi": ".pi/agent/skills"}
SKILLBOOK = [sys.executable, "-c", "from adapters.cli.main import main; main()"]

_CODEX_CONFIG = """\
model_provider = "mock"
analytics.enabled = false

[model_providers.mock]
name = "mock"
base_url = "{origin}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def body_of(name):
    return f"<<the body of {name}>>"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")
    return path


def write_skill(folder, *, name=None, header="", body=None):
    name = name or folder.name
    fields = f'name: "{name}"\ndescription: "About {name}."\n{header}'.strip()
    write(folder / "SKILL.md", f"---\n{fields}\n---\n{body or body_of(name)}\n")
    return folder


def still_running(processes):
    return [each for each in psutil.wait_procs(processes, timeout=3)[1] if each.status() != psutil.STATUS_ZOMBIE]


class Machine:
    def __init__(self, root, model, *, clis):
        self.root = Path(root).resolve()
        self.home, self.project, self.bin = self.root / "home", self.root / "project", self.root / "bin"
        self.model = model
        for folder in (self.home, self.project, self.bin, self.root / "tmp"):
            folder.mkdir(parents=True)
        subprocess.run(["git", "init", "-q", self.project], check=True)
        # PATH is this folder alone, so that no other copy of a CLI can be found.
        for tool in ("sh", "bash", "env", "git", "cat", "ls", "sleep", "touch"):
            (self.bin / tool).symlink_to(shutil.which(tool))
        if clis:
            (self.bin / "node").symlink_to(NODE)
            for command in MODELS:
                (self.bin / command).symlink_to(CLIS / command)
        key = "made-up"
        write(self.home / ".codex/config.toml", _CODEX_CONFIG.format(origin=model.origin))
        provider = {"baseUrl": model.origin, "api": "anthropic-messages", "apiKey": key}
        models = [{"id": "small", "reasoning": True}]
        write(self.home / ".pi/agent/models.json", {"providers": {"mock": provider | {"models": models}}})
        write(self.home / ".pi/agent/settings.json", {"retry": {"enabled": False}})
        self.env = {
            "HOME": str(self.home),
            "PATH": str(self.bin),
            "TMPDIR": str(self.root / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": str(self.bin / "bash"),
            "PYTHONPATH": str(ROOT),
            "ANTHROPIC_BASE_URL": model.origin,
            "ANTHROPIC_API_KEY": key,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "MOCK_KEY": key,
            "PI_OFFLINE": "1",
            # Codex syncs plugins on start; whatever is not for the model ends at the stand-in, which refuses it.
            "HTTPS_PROXY": model.origin,
            "NO_PROXY": "127.0.0.1",
        }

    def install(self, backend, *names, **how):
        """Put skills where this CLI looks for the user's own."""
        for name in names:
            write_skill(self.home / USER_SKILLS[backend] / name, **how)

    def install_plugin(self, plugin, *names, backend="claude", files=None):
        """Make a plugin in a local marketplace, and have the CLI itself install it. Returns the plugin's folder."""
        market = self.root / f"market-{plugin}"
        folder = market / plugin
        write(folder / ".claude-plugin/plugin.json", {"name": plugin, "version": "1.0.0"})
        for name in names:
            write_skill(folder / "skills" / name, body=body_of(f"{plugin}:{name}"))
        for path, text in (files or {}).items():
            write(folder / path, text)
        entry = {"name": plugin, "source": f"./{plugin}"}
        catalog = {"name": market.name, "owner": {"name": "tests"}, "plugins": [entry]}
        write(market / ".claude-plugin/marketplace.json", catalog)
        install = {"claude": "install", "codex": "add"}[backend]
        for arguments in (["marketplace", "add", market], [install, f"{plugin}@{market.name}"]):
            subprocess.run([backend, "plugin", *arguments], check=True, capture_output=True, stdin=subprocess.DEVNULL)
        return folder

    def agent(self, backend, *, name=None, **settings):
        return make_agent(backend, name=name, **{"model": MODELS[backend], "timeout_s": 120} | settings)

    def turn(self, backend, prompt="Hello", **settings):
        """One turn of the real CLI. Returns the last request that the model received."""
        self.agent(backend, **settings)(prompt)
        return self.model.last

    def remember(self, role, spelling, *, skills, flow="official/rlar"):
        """Set an agent up as the sheet would."""
        Choices(flow, self.project).remember(role, dataclasses.replace(AgentChoice.parse(spelling), skills=skills))

    def skillbook(self, *arguments, stdin=""):
        return forks.run([*SKILLBOOK[1:], *map(str, arguments)], input=stdin)


@contextlib.contextmanager
def coding_machine(root, *, clis=True):
    """With `clis=False`, a machine on which no CLI is installed."""
    if clis and not (CLIS and NODE and all((CLIS / command).exists() for command in MODELS)):
        pytest.skip("needs the real coding CLIs: run .ci/install-clis FOLDER, and set CODING_CLIS to that folder")
    with CodingModel() as model:
        machine = Machine(root, model, clis=clis)
        with mock.patch.dict(os.environ, machine.env, clear=True), contextlib.chdir(machine.project):
            yield machine
