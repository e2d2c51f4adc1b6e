"""Each page of the manual, followed from top to bottom. Its commands run in a real shell, against the sandbox.

A page with an example needs a story here, and the story must use every example. Only addresses and ids are swapped.
"""

import asyncio
import json
import os
import pty
import re
import runpy
import select
import shlex
import shutil
import signal
import subprocess
import sys
import tomllib
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import pytest
import yaml
from mcp import Client, StdioServerParameters

from adapters.cli.dev import examples
from adapters.sandbox import APPROVER, ONCALL
from tests.support import forks
from tests.support.alerts import BOT
from tests.support.bot import SCOPE, SKILLBOOK
from tests.support.coding_machine import coding_machine, write
from tests.support.git import Repository, runbook
from tests.support.laptop import token_for
from tests.support.manual import BLOCKS, EXAMPLES, MANUAL
from tests.support.review import command
from tests.support.runs import fill_in, start_run

STORIES = {}
APPROVED = "VERDICT: APPROVED"


def story(page):
    return lambda function: STORIES.setdefault(page, function)


class Reader:
    """Someone with one page, a terminal and the bot, which is not yet started."""

    def __init__(self, page, bot):
        self.page, self.bot, self.slack, self.folder = page, bot, bot.slack, bot.folder
        self.left = [block for block in EXAMPLES if block.page == page]
        self.program = write(
            self.folder / "bin/skillbook", f'#!/bin/sh\nexec {shlex.join(forks.command(SKILLBOOK))} "$@"'
        )
        self.program.chmod(0o755)
        self.environment = bot.environment | {"PATH": f"{self.program.parent}:{os.environ['PATH']}"}
        write(self.folder / ".gitconfig", "[user]\nname = Newcomer\nemail = newcomer@example.com\n")
        (self.folder / ".venv").symlink_to(sys.prefix)
        for skill in (Path(examples.__file__).parent / "skills/oncall").iterdir():
            shutil.copytree(skill, bot.path(skill.name).parent)

    def take(self, language, swap=()):
        """The next example."""
        block = self.left.pop(0)
        assert block.language == language, block
        return swapped(block.text, swap)

    def settings(self, swap=()):
        """The page's first block of settings."""
        text = next(block.text for block in BLOCKS if (block.page, block.language) == (self.page, "toml"))
        return tomllib.loads(swapped(text, swap))

    async def run(self, swap=(), **how):
        """Runs the next example, which must succeed, and gives what it printed."""
        argv = ["sh", "-ec", self.take("sh", swap)]
        how = {"cwd": self.folder, "env": self.environment, "input": ""} | how
        done = await asyncio.to_thread(subprocess.run, argv, capture_output=True, text=True, **how)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @asynccontextmanager
    async def serving(self, script):
        """Runs a script that ends by starting the bot, until the block ends."""
        how = {"cwd": self.folder, "env": self.environment, "stdin": subprocess.DEVNULL, "start_new_session": True}
        process = subprocess.Popen(["sh", "-ec", script], **how)
        try:
            async with asyncio.timeout(240):
                while True:
                    assert process.poll() is None
                    with suppress(aiohttp.ClientError):
                        if (await self.bot.get("/readyz"))[0] == 200:
                            break
                    await asyncio.sleep(0.05)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    async def says(self, *expected):
        """Sends each line of the next example in Slack. The bot's replies to each must hold these words."""
        slack = self.slack
        for line, words in zip(self.take("slack").splitlines(), expected, strict=True):
            before = [*slack.room(ONCALL).messages.values(), *slack.ephemerals(APPROVER)]
            to, _, text = line.partition(" ")
            await {"/skillbook": slack.slash, "@skillbook": slack.mention}[to](text, user=APPROVER)

            def replied(before=before, words=words):
                shown = [*slack.room(ONCALL).messages.values(), *slack.ephemerals(APPROVER), slack.modal(APPROVER)]
                return any(each and each not in before and words in each.text for each in shown)

            await slack.wait_for(replied)

    async def start(self, changes=None):
        """Also has the bot learn the name of #oncall."""
        await self.bot.start(changes)
        await self.slack.answer(await self.slack.mention("help"))


def swapped(text, swap):
    for old, new in dict(swap).items():
        assert old in text
        text = text.replace(old, str(new))
    return text


@pytest.fixture
def database_url():
    """The manual's examples use the default, which is SQLite."""


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted({block.page for block in EXAMPLES}))
async def test_a_pages_examples_work_as_they_are_written(page, bot):
    reader = Reader(page, bot)
    await STORIES[page](reader)
    assert reader.left == []


def test_every_page_that_has_an_example_has_a_story():
    assert {block.page for block in EXAMPLES} == set(STORIES)


async def test_every_slash_command_in_the_manual_is_one_that_the_bot_lists(bot):
    await bot.start()
    listed = set(re.findall(r"/skillbook (\w+)", (await command(bot, "help")).text))
    named = {verb for page in MANUAL for verb in re.findall(r"(?<![\w/])/skillbook (\w+)", page.read_text())}
    assert named == listed


@story("README.md")
async def from_git_to_the_sandbox(reader):
    reader.bot.config.unlink()
    reader.environment = {key: value for key, value in reader.environment.items() if not key.startswith("SLACK_")}
    reader.environment |= {"SKILLBOOK_HTTP__PORT": str(reader.bot.port), "SKILLBOOK_SEARCH": "{}"}
    async with reader.serving("skillbook dev"):  # which is how `make run` ends
        assert "created kafka-consumer-lag" in await reader.run()
    question = re.search(r"Now ask in #oncall: `@skillbook (.*?)`", MANUAL[0].read_text())[1]
    reader.bot.config = reader.folder / "demo.toml"
    best, *_ = await reader.bot.records("skills", "search", question, "--scope", "channel/T0SANDBOX/C0ONCALL")
    assert (best["name"], best["confident"]) == ("kafka-consumer-lag", True)


@story("docs/slack-setup.md")
async def from_init_to_an_answer(reader):
    slack = reader.slack
    reader.bot.config.unlink()
    reader.environment = {key: value for key, value in reader.environment.items() if not key.startswith("SLACK_")}
    reader.environment |= {"SKILLBOOK_SLACK__API_URL": slack.api_url, "SKILLBOOK_HTTP__PORT": str(reader.bot.port)}
    reader.environment["SKILLBOOK_SEARCH"] = "{}"

    assert '"socket_mode_enabled": true' in await reader.run({"U012AB3CD": APPROVER})

    dotenv = reader.folder / ".env"
    tokens = {"SLACK_BOT_TOKEN=": slack.bot_token, "SLACK_APP_TOKEN=": slack.app_token}
    dotenv.write_text(swapped(dotenv.read_text(), {name: name + token for name, token in tokens.items()}))
    async with reader.serving(reader.take("sh")):
        await slack.answer(await slack.mention("the disk is full"), "journalctl")


@story("docs/using.md")
async def ask_teach_and_browse(reader):
    await reader.start({"model": None})
    await reader.says("journalctl")
    await reader.says("New skill")
    await reader.says(
        "the best matches", "4 skills", "db-failover", "journalctl", "History of", "Renamed", "Moved", "Deleted"
    )


@story("docs/runs.md")
async def run_and_schedule(reader):
    await reader.start()
    await reader.says("Step 1 of 3")
    await reader.says("scheduled a run of disk-full", "monthly 1 07:30 Europe/Berlin.\nNext")
    await reader.says("scheduled a check")


@story("docs/health.md")
async def a_sites_header(reader):
    write(reader.folder / "pages/backups.md", f"---\n{reader.take('yaml')}---\n{runbook('backups')}")
    await reader.bot.cli("skills", "import", "pages", "--scope", SCOPE)
    await reader.start()
    assert "is due every 182 days. Owner: #storage" in (await command(reader.bot, "health")).text


@story("docs/alerts.md")
async def the_sandboxs_webhook(reader):
    """tests/e2e/alerts/test_alertmanager.py gives the example's text to a real Alertmanager."""
    [hook] = yaml.safe_load(reader.take("yaml"))["slack_configs"]
    real = reader.slack.webhook_url(examples.ALERTS, examples.ALERTMANAGER)
    assert urlsplit(hook["api_url"]).path == urlsplit(real).path


@story("docs/git.md")
async def a_first_sync(reader):
    git = Repository(reader.folder / "team")
    git.commit({"docs/runbooks/dns.md": runbook("dns"), "other.md": runbook("other")})
    reader.bot.configure(reader.settings({"git@example.com:team/runbooks.git": git.bare, "C045EF6GH": ONCALL}))

    assert (await reader.run()).count("created dns") == 2
    assert reader.bot.read("dns") and not reader.bot.read("other")


@story("docs/import.md")
async def import_twice(reader):
    await reader.start()
    page = write(reader.folder / "runbooks/KubeAPIDown.md", runbook("the API"))
    write(reader.folder / "runbooks/drafts/idea.md", runbook("an idea"))

    assert "1 created" in await reader.run()
    page.write_text(runbook("the API", "Step 1", "Step one"))
    await reader.run()
    assert "Step one" in reader.bot.read("kube-api-down")


@story("docs/models.md")
async def search(reader):
    await reader.start()
    assert "disk-full" in await reader.run()


@story("docs/tools.md")
async def a_step_with_a_declared_command(reader):
    reader.bot.put("restart", reader.take("markdown"))
    await reader.start(reader.settings() | {"channels": {ONCALL: {"tools": ["restart"]}}})
    card = await start_run(reader.bot, "restart")
    assert "Run step" not in card.buttons

    await fill_in(reader.bot, card, "Fill in", {"$UNIT": "nginx"})
    assert "Run step" in card.buttons


@story("docs/permissions.md")
async def an_allowed_password(reader):
    line = reader.take("markdown")
    write(reader.folder / "marked.md", runbook("a demo") + line)
    write(reader.folder / "bare.md", runbook("a demo") + line.partition("#")[0])
    codes = [(await reader.bot.cli("check", name, check=False)).returncode for name in ("marked.md", "bare.md")]
    assert codes == [0, 1]


@story("docs/operations.md")
async def watch_back_up_restore_and_purge(reader):
    bot = reader.bot
    await reader.start()
    await bot.slack.answer(await bot.slack.mention("$deploy-check"))
    shown = await reader.run({"http://127.0.0.1:3000": bot.url})
    assert shown.startswith("ready") and "deploy-check" in shown

    await reader.run()
    await bot.stop()
    shutil.rmtree(bot.data)
    await reader.run()
    assert bot.read("deploy-check")

    await reader.run()
    assert not bot.read("deploy-check")


@story("docs/reference/skill-files.md")
async def a_skills_file(reader):
    write(reader.bot.path("db-failover"), reader.take("markdown"))
    [checked] = [row for row in await reader.bot.records("check", reader.bot.data) if row["name"] == "db-failover"]
    assert checked["problems"] == []

    await reader.start({"channels": {ONCALL: {"alerts": {"bots": [BOT]}}}})
    alert = await reader.slack.say(bot_id=BOT, attachments=[{"title": "[FIRING:1] PostgresDown (db-1)"}])
    await reader.slack.answer(alert, "Promote the standby")


@story("docs/terminal.md")
async def pull_propose_and_choose(reader):
    await reader.start()
    token = await token_for(reader.slack, "connect propose")
    await reader.run({"https://skillbook.example.com": reader.bot.url}, input=token)
    copy = reader.folder / ".claude/skills/disk-full/SKILL.md"
    copy.write_text(swapped(copy.read_text(), {"500M": "2G"}))

    await reader.run()
    await reader.slack.wait_for(lambda: any("last night's logs" in each.text for each in reader.slack.messages(ONCALL)))

    [server] = json.loads(reader.take("json"))["mcpServers"].values()
    async with Client(StdioServerParameters(**server, env=reader.environment)) as client:
        assert "journalctl" in (await client.call_tool("skill_read", {"name": "disk-full"})).content[0].text

    with coding_machine(reader.folder / "laptop") as machine:
        (machine.bin / "skillbook").symlink_to(reader.program)
        machine.model.script("Fixed.", APPROVED)
        shown = await asyncio.to_thread(choose_claude_twice, reader.take("sh"))
        assert "Fixed." in shown and "flaky retry test" in machine.model.text


def choose_claude_twice(script):
    """Runs the script in a terminal, and answers the sheet as each of its screens appears."""
    ours, theirs = pty.openpty()
    size = {"TERM": "xterm", "COLUMNS": "100", "LINES": "30"}
    with subprocess.Popen(
        ["sh", "-ec", script], stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | size, start_new_session=True
    ) as sh:
        os.close(theirs)
        keys = [("not set up", "\r"), ("actor's backend", "\r"), ("actor's model", "\r"), ("not set up", "\x1b[B\r")]
        keys += [("reviewer's backend", "\r"), ("reviewer's model", "\r"), ("Agents of", "\x03")]
        shown = ""
        with open(ours, "r+b", buffering=0) as terminal, suppress(OSError):  # how a terminal says that it has closed
            while select.select([terminal], [], [], 120)[0] and (chunk := terminal.read(65536)):
                shown += chunk.decode(errors="replace")
                if keys and keys[0][0] in shown:
                    shown = ""
                    terminal.write(keys.pop(0)[1].encode())
        if keys:
            os.killpg(sh.pid, signal.SIGKILL)
    assert (sh.returncode, keys) == (0, []), shown
    return shown


@story("docs/reference/loadouts.md")
async def the_python_api_and_a_flow(reader):
    with coding_machine(reader.folder / "laptop") as machine:
        (machine.bin / "skillbook").symlink_to(reader.program)
        machine.install("claude", "deploy-check")
        machine.model.script("It looks right.", "Fixed.", APPROVED)
        await asyncio.to_thread(runpy.run_path, str(write(machine.root / "example.py", reader.take("python"))))
        first, actor, reviewer = (request.listed for request in machine.model.requests)
        assert first == reviewer == {"code-review"} and "deploy-check" in actor

        write(machine.project / "flow.py", reader.take("python"))
        machine.model.script("Wrap it in a loop.", "Built.")
        assert await reader.run(cwd=machine.project, env=machine.env) == "Built.\n"
        assert "Wrap it in a loop." in machine.model.last.text
