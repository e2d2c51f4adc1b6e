"""The real bot, on real sockets, against a sandbox and a stand-in model.

    await bot.start({"skills": {"confirm": "never"}})   # settings, merged over DEFAULTS; None removes a key
    await bot.start({"model": None})                    # lookup mode
    bot.put("deploy-check", "Run it.")                  # a file put on disk by hand; bot.read(name) gives it back
    await bot.cli("skills", "list", "--scope", SCOPE)   # the real command; bot.history(name) and bot.audit() use it

`BotInLoop` runs in the test's own event loop. `ForkedBot` is `skillbook run` in a process of its own, for signals, logs
and exit codes. `BotProcess` starts Python afresh for that and for each command, which takes seconds.
"""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import aiohttp
import tomli_w
from aiohttp import web

from adapters.sandbox import APPROVER, ONCALL, TEAM
from tests.support import forks
from tests.support.ports import free_port

SKILLBOOK = str(Path(sys.executable).with_name("skillbook"))
SCOPE = f"channel/{TEAM}/{ONCALL}"
DEFAULTS = {"slack": {"approvers": {"users": [APPROVER]}}, "skills": {"enabled": True}}

_PATCHED = """
import json, sys, unittest.mock, _skillbook
for name, value in json.loads(sys.argv.pop(1)).items():
    unittest.mock.patch(name, value).start()
_skillbook.main()
"""


def merged(base, changes):
    result = dict(base)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(base.get(key, {}), value) if isinstance(value, dict) else value
    return result


def skill_text(name, body, description=None):
    return f"---\nname: {name}\ndescription: {description or f'How to {name}.'}\n---\n\n{body}\n"


class Bot:
    """Several can share a `folder`, and so its data, if each has a `name` of its own."""

    _run = staticmethod(forks.run)

    def __init__(self, folder, slack, model=None, database_url=None, name="skillbook"):
        self.folder, self.slack, self.model, self.database_url = Path(folder), slack, model, database_url
        self.config = self.folder / f"{name}.toml"
        self.data = self.folder / "data"
        self.port = free_port()
        self.settings = {}
        self.environment = {
            **{key: os.environ[key] for key in ("PATH", "LANG") if key in os.environ},
            "HOME": str(self.folder),
            "SLACK_BOT_TOKEN": slack.bot_token,
            "SLACK_APP_TOKEN": slack.app_token,
            "SLACK_SIGNING_SECRET": slack.signing_secret,
        }
        self.configure({})

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def configure(self, changes=None):
        """With none, it keeps the settings that it had."""
        self.changes = self.changes if changes is None else changes
        wiring = {
            "slack": {"api_url": self.slack.api_url},
            "http": {"port": self.port},
            "database_url": self.database_url,
        }
        wiring["model"] = self.model and {"name": "stand-in", "base_url": self.model.base_url}
        self.settings = merged(merged(DEFAULTS, wiring), self.changes)
        self.config.write_text(tomli_w.dumps(self.settings))

    async def start(self, changes=None):
        self.configure(changes)
        await self._launch()
        if (
            self.settings["slack"].get("mode") == "http"
            and self.url + "/slack/events" not in self.slack.delivery.request_urls
        ):
            self.slack.delivery.request_urls = [*self.slack.delivery.request_urls, self.url + "/slack/events"]
        return self

    async def restart(self, changes=None):
        await self.stop()
        await self.start(changes)

    async def get(self, path):
        async with aiohttp.ClientSession() as session, session.get(self.url + path) as response:
            return response.status, await response.text()

    async def idle(self, timeout=60):
        """Waits until all that was said so far has been delivered and dealt with."""
        await self.slack.delivered(timeout)
        await self.slack.wait_for(self._owes_nothing, timeout)

    async def _owes_nothing(self):
        text = (await self.get("/metrics"))[1]
        return "\nskillbook_queue_depth 0.0" in text and "\nskillbook_database_up 1.0" in text

    def path(self, name, scope=SCOPE):
        return self.data / "skills" / scope / name / "SKILL.md"

    def put(self, name, body, description=None, scope=SCOPE):
        path = self.path(name, scope)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(skill_text(name, body, description))
        return path

    def read(self, name, scope=SCOPE):
        path = self.path(name, scope)
        return path.read_bytes().decode() if path.exists() else None

    async def cli(self, *words, check=True, **options):
        argv = [SKILLBOOK, "--config", str(self.config), *map(str, words)]
        done = await asyncio.to_thread(self._run, argv, **{"env": self.environment, "cwd": self.folder} | options)
        assert not check or done.returncode == 0, done.stderr
        return done

    async def records(self, *words):
        return [json.loads(line) for line in (await self.cli(*words, "--json")).stdout.splitlines()]

    async def history(self, name, scope=SCOPE):
        return await self.records("skills", "history", name, "--scope", scope)

    async def audit(self):
        return await self.records("audit")


class BotInLoop(Bot):
    _running = None

    async def _launch(self):
        from adapters.server.bot import Bot as Real
        from app.settings import Secrets, load_settings
        from tests.support.databases import open_database

        settings = load_settings(self.config)
        database = await asyncio.to_thread(
            open_database, settings.database_url, settings.data_dir, takeover_s=settings.limits.takeover_s
        )
        real = Real(settings, Secrets(self.slack.bot_token, self.slack.app_token, self.slack.signing_secret), database)
        app = web.Application()
        app.add_routes(real.routes())
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        self._running = real, runner, database
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", self.port).start()
        await real.start()

    async def _owes_nothing(self):
        """What /metrics would say, at a tenth of the cost."""
        from state.errors import DatabaseError
        from state.records import inbox

        with suppress(DatabaseError):
            return (await self._running[2].read(inbox.backlog))[0] == 0

    async def stop(self):
        """As SIGTERM does: it finishes what is running."""
        if self._running:
            (real, runner, database), self._running = self._running, None
            await real.stop()
            await runner.cleanup()
            await asyncio.to_thread(database.close)


class BotProcess(Bot):
    process = None
    argv = (SKILLBOOK,)
    _run = staticmethod(partial(subprocess.run, capture_output=True, text=True))

    @property
    def log(self):
        return self.config.with_suffix(".log").read_text()

    async def _launch(self):
        self.configure()
        await asyncio.to_thread(self.spawn)
        await self.ready()

    def spawn(self, argv=None):
        with self.config.with_suffix(".log").open("a") as log:
            argv = argv or [*self.argv, "--config", str(self.config), "run"]
            self.process = subprocess.Popen(argv, env=self.environment, cwd=self.folder, stdout=log, stderr=log)

    async def ready(self, timeout=240):  # a start takes seconds of CPU, which a dozen busy processes may be sharing
        async with asyncio.timeout(timeout):
            while True:
                assert self.process.poll() is None, self.log
                with suppress(aiohttp.ClientError):
                    if (await self.get("/readyz"))[0] == 200:
                        return
                await asyncio.sleep(0.05)

    async def stop(self, how=signal.SIGTERM):
        """Gives the exit code."""
        if self.process:
            self.process.send_signal(how)
            return await asyncio.to_thread(self.process.wait)
        return None

    async def kill(self):
        await self.stop(signal.SIGKILL)


class ForkedBot(BotProcess):
    _run = staticmethod(forks.run)

    def patch(self, constants):
        """Sets these, by their dotted names, in the bot that starts next. For a clock that a test would wait out."""
        self.argv = ("-c", _PATCHED, json.dumps(constants))

    def spawn(self):
        with open(os.devnull) as nothing, self.config.with_suffix(".log").open("a") as log:
            argv, streams = [*self.argv, "--config", self.config, "run"], [nothing.fileno(), log.fileno(), log.fileno()]
            self.process = forks.Process(argv, env=self.environment, cwd=self.folder, streams=streams)
