"""The part of `make.py`'s story that came after the first release. The release's own test support drives it."""

from adapters.sandbox import APPROVER, MEMBER, MEMBER2, SUPPORT, TEAM
from adapters.slack.manifest import SAVE_THREAD
from tests.support import talk
from tests.support.alerts import BOT, alertmanager
from tests.support.git import Repository, runbook
from tests.support.health import wrong
from tests.support.laptop import token_for
from tests.support.model import calls, hangs, says
from tests.support.review import BODY, ask, command, opens, page, patch, press, propose, submit, write

SYNCED = f"channel/{TEAM}/{SUPPORT}"
GIT = {"team": {"url": "team/remote.git", "scope": SYNCED, "push_to": "skillbook", "every_s": 0}}
ALERTS = {"bots": [BOT], "quiet_s": 3600}
# Overdue since 2021, and once it is checked, not again for 41 years.
WRITTEN, REVIEWED = "1980-01-01T00:00:00Z", "---\nmetadata:\n  review_days: 15000\n---\n"


async def tell(bot, threads):
    """Gives what the tests need to know, and a last step, after which the bot finishes nothing."""
    for name in ("mail-queue", "slow-api", "node-down", "log-flood", "cache-cold"):
        await ask(bot, write(name, BODY, f"How to mend {name}."), user=APPROVER, text=f"save {name}")
    git = await sync(bot)
    await flag(bot)
    await miss(bot, threads)
    facts = {"draft": await save_threads(bot, threads)}
    await connect_and_propose(bot)
    return facts, await prepare_work(bot, threads, git)


async def sync(bot):
    git = Repository(bot.folder / "team")
    git.commit({f"{name}.md": REVIEWED + runbook(name) for name in ("backups", "certs")}, date=WRITTEN)
    folder = {"SKILL.md": "---\nname: drain\ndescription: Drain a node.\n---\nRun `run.sh`.\n", "run.sh": "echo ok\n"}
    git.commit({f"drain/{path}": text for path, text in (folder | {"ref/pools.md": "Blue first.\n"}).items()})
    git.commit({f"{name}.md": runbook(name) for name in ("dns", "pods")})
    git.commit({"vault.md": runbook("vault", "Step 1 of vault.", "Log in with marmalade.")})
    await bot.cli("sync")
    await press(bot, await command(bot, "show certs", APPROVER, SUPPORT), "Still correct")
    await bot.cli("skills", "purge", "vault", "--scope", SYNCED, "--yes")

    theirs = {"user": APPROVER, "channel": SUPPORT}
    await ask(bot, patch("Step 1 of pods.", "Do not delete the pod.", "pods"), **theirs)
    await ask(bot, write("triage", "Ask for the order's number."), **theirs)
    await bot.cli("sync")
    await ask(bot, patch("Step 1 of dns.", "Slack's way.", "dns"), **theirs)
    git.edit("dns.md", "Step 1 of dns.", "Git's way.")
    await bot.cli("sync", check=False)
    await bot.slack.wait_for(lambda: any("Take git's" in each.buttons for each in bot.slack.messages(SUPPORT)))
    return git


async def answer_from(bot, name):
    return await bot.slack.answer(await ask(bot, calls("skill_read", name=name), text=name), button="Wrong")


async def flag(bot):
    answer = await answer_from(bot, "mail-queue")
    await wrong(bot, answer, "The port is 9090 now", MEMBER)
    await wrong(bot, answer, "Step 3 is out of date", MEMBER2)
    await wrong(bot, await answer_from(bot, "slow-api"), "Vacuuming loses the logs")
    await ask(bot, patch(name="slow-api"), user=APPROVER)
    await bot.slack.wait_for(lambda: bot.slack.messages(bot.slack.dm(MEMBER)))


async def miss(bot, threads):
    for _ in range(2):
        await ask(bot, text="how do I rebalance the kafka partitions?")
    threads["alert"] = await bot.slack.say(bot_id=BOT, **alertmanager("NodeDown"))
    await bot.slack.say(bot_id=BOT, **alertmanager("PrinterJammed"))
    await bot.idle()


async def save_threads(bot, threads):
    """Gives the private message with the button of the draft that is left waiting."""
    slack = bot.slack
    for key, name, fix in (("saved", "redis-memory", "Evict the old keys"), ("drafted", "ntp-drift", "Step the clock")):
        threads[key] = await slack.say(f"We have trouble with {name}", user=APPROVER)
        await slack.say(f"{fix}, which mended it", user=APPROVER, thread=threads[key])
        bot.model.script(write(name, f"{fix}."), says("Drafted."))
        await opens(slack, APPROVER, slack.shortcut(threads[key], SAVE_THREAD, user=APPROVER))
        await (submit(bot, {}) if key == "saved" else slack.close_modal(APPROVER))
    await bot.idle()
    return slack.ephemerals(APPROVER)[-1].body


async def connect_and_propose(bot):
    home = bot.folder / "engineer"
    home.mkdir()
    at_home = {"env": {"HOME": str(home), "LANG": "C.UTF-8"}}
    for token in (await token_for(bot.slack, "connect propose"), await token_for(bot.slack, channel=SUPPORT)):
        await bot.cli("connect", bot.url, input=token, **at_home)
    await bot.cli("pull", **at_home)
    copy = home / ".claude/skills/cache-cold/SKILL.md"
    copy.write_text(copy.read_text().replace("8080", "6379"))
    await bot.cli("propose", copy, **at_home)
    await bot.idle()


async def prepare_work(bot, threads, git):
    """Its last step leaves clicks, a form, an alert, a shortcut and git's note in the queue, since Slack is down."""
    slack, model = bot.slack, bot.model
    _, proposal = await propose(bot, patch(name="log-flood"))
    for service in ("clicked", "approved"):
        threads[service] = (await talk.ask(bot, f"restart {service}", calls("restart", service=service))).asked
    clicked, approved = (slack.answers(threads[service])[-1] for service in ("clicked", "approved"))
    answer = await answer_from(bot, "node-down")
    threads["shortcut"] = await slack.say("The VPN dropped, and a new certificate mended it", user=APPROVER)

    async def queue_work():
        asked = model.count
        model.script(hangs())
        await slack.mention("is it safe?", thread=threads["approved"])  # the call waits behind this
        await model.asked(asked + 1)
        await slack.click(approved, "Approve", user=APPROVER)
        await slack.wait_for(lambda: not approved.buttons)
        await page(slack, answer, "Wrong")

        slack.faults.fail("*", rate=1)
        await slack.submit({"What was wrong?": "It names no host"})
        for card in (proposal, clicked):
            await slack.click(card, "Approve", user=APPROVER)
        await slack.shortcut(threads["shortcut"], SAVE_THREAD, user=APPROVER)
        threads["queued_alert"] = await slack.say(bot_id=BOT, **alertmanager("SlowApi"))
        await slack.delivered()
        git.commit({"paging.md": runbook("paging")})
        await bot.cli("sync", check=False)

    return queue_work
