"""Runs a release, and keeps what it stored in a folder beside this file, named after its commit.

    eval "$(.ci/postgres start)"
    python tests/release/make.py CHECKOUT    # which has its own .venv, with the dev extra

| In the folder | Holds |
|---|---|
| `sqlite/`, `postgresql/` | One story, told on each database and ended by `kill -9` |
| `…/data.tar.gz`, `…/database.sql.gz` | The data folder as the kill left it, and `pg_dump`'s output |
| `…/backup.tar.gz` | What `skillbook backup` wrote just before the kill |
| `…/slack.jsonl` | The sandbox's messages, with their buttons |
| `…/story.json` | The settings, the token, each thread's root, and the histories as the release printed them |
| `…/repository.tar.gz` | The git repository that #support is synced with |
| `…/engineer.tar.gz` | A home folder with two connections, and a proposal that waits |
| `laptop.tar.gz` | A home folder after `connect` and `pull` against `sqlite/`, with remembered loadouts |

The first release has none of what `team.py` tells, and so no repository and no engineer.

A kept folder is never made again: `tests/e2e/release/` shows that today's code still opens it.
"""

import asyncio
import gzip
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

HOME = "/home/engineer"  # in place of the temporary folder
SKILLS = ("disk-full", "db-failover", "old-pager", "cert-renewal", "deploy-check", "by-hand", "refunds")
# The project is the root folder, the one path that every machine has.
REMEMBER = """
from pathlib import Path
from loadouts.choices import AgentChoice, Choices
choices = Choices("official/rlar", Path("/"))
choices.remember("actor", AgentChoice("claude", "claude-opus-5", "high", ("db-failover", "disk-full")))
choices.remember("reviewer", AgentChoice("codex", "gpt-5.5", None, ()))
"""


def pack(folder, file):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(file, "w:gz") as tar:
        for entry in sorted(folder.iterdir()):
            tar.add(entry, entry.name, filter=anonymous)


def pack_home(home, file):
    memory = home / ".local/state/skillbook/pulled.json"
    memory.write_text(memory.read_text().replace(str(home), HOME))
    pack(home, file)


async def make_history(bot):
    """Gives the message whose receipt can still be undone."""
    from adapters.sandbox import APPROVER, SUPPORT
    from tests.support.review import ask, command, patch, press, propose, write

    async def save(name, content, **where):
        await ask(bot, write(name, content, f"How to do {name}."), user=APPROVER, text=f"save {name}", **where)

    await save("disk-full", "1. Vacuum the journal.\n2. Check the port 8080.")
    _, card = await propose(bot, patch("8080", "9090", reason="The port has moved"))
    await press(bot, card, "Approve")

    await save("failover", "Promote the standby.")
    await command(bot, "rename failover db-failover", APPROVER)
    undoable = await ask(bot, patch("standby", "newest standby", "db-failover"), user=APPROVER)

    await save("old-pager", "Call the old pager.")
    await command(bot, "delete old-pager", APPROVER)

    await save("cert-renewal", "Renew it by hand.")
    await command(bot, "delete cert-renewal", APPROVER)
    await save("cert-renewal", "Run certbot renew.")

    await save("deploy-check", "The first deploy check.")
    await command(bot, "delete deploy-check", APPROVER)
    await save("release-check", "The second deploy check.")
    await command(bot, "rename release-check deploy-check", APPROVER)  # which merges the two histories

    await save("refunds", "Refund the second charge.", channel=SUPPORT)
    await command(bot, "move refunds #oncall", APPROVER, SUPPORT)
    return undoable


async def histories(bot):
    from tests.support.bot import SCOPE

    return {
        name: [
            (await bot.records("skills", "history", name, "--scope", SCOPE, "--diff", each["revision"]))[0]
            for each in await bot.history(name)
        ]
        for name in SKILLS
    }


async def make_laptop(bot, token, file):
    home = bot.folder / "laptop"
    home.mkdir()
    environment = {"HOME": str(home), "LANG": "C.UTF-8"}
    await bot.cli("connect", bot.url, input=token, env=environment)
    await bot.cli("pull", env=environment)
    await asyncio.to_thread(subprocess.run, [sys.executable, "-c", REMEMBER], env=environment, check=True)
    pack_home(home, file)


async def tell(out, folder, database_url):
    import team

    from adapters.sandbox import APPROVER, ONCALL, Sandbox
    from adapters.sandbox.journal import Journal
    from adapters.slack.manifest import BOT_SCOPES
    from tests.support.bot import BotProcess
    from tests.support.model import ModelServer, calls, hangs
    from tests.support.review import command, patch, propose, write
    from tests.support.search import indexed, model_folder
    from tests.support.talk import ask

    out.mkdir(parents=True)
    service = {"service": {"description": "Its name", "pattern": "[a-z-]+"}}
    settings = {
        "tools": {"commands": {"restart": {"description": "Restart", "argv": ["mkdir", "{service}"]}}},
        "channels": {ONCALL: {"tools": ["restart"], "alerts": team.ALERTS}},
        "git": team.GIT,
        "limits": {"turns_per_minute": 100},
    }
    settings["tools"]["commands"]["restart"]["parameters"] = service
    async with Sandbox(scopes=BOT_SCOPES, state_file=out / "slack.jsonl") as slack, ModelServer() as model:
        bot = BotProcess(folder, slack, model, database_url)
        bot.environment["PYTHONDONTWRITEBYTECODE"] = "1"
        bot.put("by-hand", "Written in an editor.").with_name("check.sh").write_text("echo ok\n")
        await bot.start(settings | {"search": {"model": str(model_folder())}})
        try:
            threads = {"undoable": await make_history(bot)}
            threads["proposal"], _ = await propose(bot, patch(reason="Vacuuming loses the logs"))
            threads["call"] = (await ask(bot, "restart the worker", calls("restart", service="worker"))).asked
            token = next(word for word in (await command(bot, "connect")).text.split() if word.startswith("skb_"))
            if not database_url:
                await make_laptop(bot, token, out.parent / "laptop.tar.gz")
            story = {"settings": settings, "token": token, "histories": await histories(bot)}
            story["team"], queue_work = await team.tell(bot, threads)

            asked = model.count
            model.script(write("queue-drain", "Drain the queue."), hangs())
            threads["in_flight"] = await slack.mention("save how to drain the queue", user=APPROVER)
            await model.asked(asked + 2)
            await slack.mention("and who is on call?", thread=threads["in_flight"])
            await slack.delivered()
            await indexed(bot)
            await queue_work()
            story["audit"] = await bot.audit()
            await bot.cli("backup", out / "backup.tar.gz")
        finally:
            await bot.kill()
    story |= {
        "at": time.time(),
        "url": bot.url,
        "home": HOME,
        "threads": {key: message.ts for key, message in threads.items()},
    }
    (out / "story.json").write_text(json.dumps(story, indent=1) + "\n")
    Journal(out / "slack.jsonl").load()  # which compacts it
    pack(bot.data, out / "data.tar.gz")
    pack(folder / "team/remote.git", out / "repository.tar.gz")
    pack_home(folder / "engineer", out / "engineer.tar.gz")


def dump(url, file):
    program = Path(os.environ["POSTGRES_BIN"], "pg_dump")
    sql = subprocess.check_output([program, "--inserts", "--no-owner", "--no-privileges", url])
    # Lines that start with a backslash are for psql, which the tests do without.
    file.write_bytes(gzip.compress(b"".join(line for line in sql.splitlines(True) if not line.startswith(b"\\"))))


def make(checkout):
    from tests.support.databases import fresh_postgres

    commit = subprocess.check_output(["git", "-C", checkout, "rev-parse", "--short=7", "HEAD"], text=True).strip()
    out = Path(__file__).resolve().parent / commit
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(tell(out / "sqlite", Path(folder), None))
    with tempfile.TemporaryDirectory() as folder, fresh_postgres() as url:
        asyncio.run(tell(out / "postgresql", Path(folder), url))
        dump(url, out / "postgresql" / "database.sql.gz")


if __name__ == "__main__":
    release = Path(sys.argv[1]).resolve()
    if Path(sys.prefix) == release / ".venv":
        sys.path.insert(0, str(release))  # the release's own test support drives it
        make(release)
    else:
        python = release / ".venv/bin/python"
        os.execv(python, [python, "-B", __file__, release])
