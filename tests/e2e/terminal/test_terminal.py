"""Taught in Slack, used in the terminal: the real bot, the real commands, and the real coding CLIs."""

import asyncio
import os
import re

import pytest

from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from tests.support.coding_machine import body_of, coding_machine
from tests.support.coding_model import Call
from tests.support.laptop import Laptop, files_in, skill
from tests.support.model import calls, says


@pytest.fixture
def database_url():
    """SQLite alone: the tokens' own tests cover both databases."""


@pytest.fixture
def laptop(tmp_path):
    return Laptop(tmp_path / "laptop")


async def slash(slack, text, user=MEMBER, channel=ONCALL):
    seen = len(slack.ephemerals(user))
    await slack.slash(text, user=user, channel=channel)
    return (await slack.wait_for(lambda: slack.ephemerals(user)[seen:]))[0].text


async def connect(slack, run, **who):
    """Does what the card says. Gives the card."""
    card = await slash(slack, "connect", **who)
    url, token = re.search(r"skillbook connect (http\S+)", card)[1], re.search(r"skb_\w+", card)[0]
    done = await asyncio.to_thread(run, "connect", url, stdin=token + "\n")
    assert done.returncode == 0, done.stderr
    return card


async def start(bot, changes=None):
    """On a port that the settings name, so that the card has the right address."""
    await bot.start(changes)
    await bot.restart()


async def pull(laptop):
    return await asyncio.to_thread(laptop.run, "pull", "skills")


@pytest.mark.slow
async def test_an_approved_skill_reaches_the_coding_agents_and_an_undone_one_leaves(slack, model, bot, tmp_path):
    text = {"name": "drain-node", "description": "Drain a node.", "content": body_of("drain-node")}
    model.script(calls("skill_write", **text), says("Proposed."))
    bot.put("other", body_of("other"))
    with coding_machine(tmp_path / "machine") as machine:

        async def pulled():
            assert (await asyncio.to_thread(machine.skillbook, "pull")).returncode == 0
            return {path.parent.name for path in machine.home.glob(".[ac]*/skills/*/SKILL.md")}

        async def turn(backend, prompt="Hello", **loadout):
            return await asyncio.to_thread(machine.turn, backend, prompt, **loadout)

        await start(bot)
        await connect(slack, machine.skillbook)
        asked = await slack.mention("save how to drain a node", user=MEMBER)
        card = await slack.answer(asked, button="Approve")
        assert await pulled() == {"other"}

        await slack.click(card, "Approve", user=APPROVER)
        receipt = await slack.answer(asked, button="Undo")
        assert await pulled() == {"drain-node", "other"}

        machine.model.script(Call("Skill", {"skill": "drain-node"}))
        for backend, prompt in (("claude", "Hello"), ("codex", "$drain-node"), ("pi", "Hello")):
            request = await turn(backend, prompt, skills=("drain-node",))
            assert request.listed == {"drain-node"}, backend
            assert backend == "pi" or body_of("drain-node") in request.text
        assert body_of("other") not in machine.model.text

        await slack.click(receipt, "Undo", user=APPROVER)
        await bot.idle()
        assert await pulled() == {"other"}
        for backend in ("claude", "codex", "pi"):
            assert (await turn(backend)).listed & {"drain-node", "other"} == {"other"}, backend


@pytest.mark.slow
async def test_what_claude_code_does_on_load_with_a_copied_file_it_does_not_do_with_a_pulled_one(slack, bot, tmp_path):
    hook = "hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: touch ran-hook\n"
    texts = {
        "inline": skill("inline", "Now: !`touch ran-inline`"),
        "fenced": skill("fenced", "```!\ntouch ran-fenced\n```"),
        "mention": skill("mention", "See @~/diary.txt"),
        "hooked": skill("hooked", body_of("hooked"), hook),
    }
    for name, text in texts.items():
        bot.put(name, "").write_text(text)
    with coding_machine(tmp_path / "machine") as machine:
        (machine.home / "diary.txt").write_text("Dear diary")

        async def effects_of_loading(names):
            machine.model.script(*(Call("Skill", {"skill": name}) for name in names))
            request = await asyncio.to_thread(machine.turn, "claude", skills=tuple(names))
            assert body_of("hooked") in request.text
            return {path.name for path in machine.project.glob("ran-*")} | set(re.findall("Dear diary", request.text))

        await start(bot)
        await connect(slack, machine.skillbook)
        done = await asyncio.to_thread(machine.skillbook, "pull")
        folder = machine.home / ".claude/skills"
        assert re.findall(r"Skipped (\w+)", done.stderr) == ["fenced", "inline", "mention"]
        assert await effects_of_loading([path.parent.name for path in folder.glob("*/SKILL.md")]) == set()

        for name, text in texts.items():
            (folder / name).mkdir(exist_ok=True)
            (folder / name / "SKILL.md").write_text(text)
        assert await effects_of_loading(texts) == {"ran-inline", "ran-fenced", "ran-hook", "Dear diary"}


async def test_only_i_see_my_token_and_it_reads_only_that_channel(slack, process, laptop):
    process.put("drain", "Cordon it.")
    process.put("refund", "Pay it back.", scope=f"channel/{TEAM}/{SUPPORT}")
    await process.start()

    card = await connect(slack, laptop.run, channel=SUPPORT)
    assert (await pull(laptop)).stdout == "#support → skills: 1 added\n  added: refund\n"
    assert list(files_in(laptop.home / "skills")) == ["refund/SKILL.md"]
    assert slack.messages(SUPPORT) == slack.ephemerals(MEMBER2) == []

    await slash(slack, f"connect revoke {re.search(r'revoke ([0-9a-f]+)', card)[1]}")
    refused = await pull(laptop)
    assert (refused.returncode, "revoked" in refused.stderr) == (1, True)
    assert [each["event"] for each in await process.audit() if "token" in each["event"]] == [
        "token_issued",
        "token_revoked",
    ]
    await process.stop()
    secret = re.search(r"skb_(\w+)", card)[1]
    assert secret not in process.log
    assert not [path for path in process.data.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "change",
    [
        lambda slack: slack.leave(ONCALL, MEMBER),
        lambda slack: slack.change_user(MEMBER, guest=True),
        lambda slack: slack.change_user(MEMBER, deleted=True),
    ],
    ids=["leaves", "becomes-a-guest", "is-deactivated"],
)
async def test_a_token_stops_working_when_its_owner(slack, bot, laptop, change):
    bot.put("drain", "Cordon it.")
    await start(bot, {"slack": {"allow": {"guests": True}}})
    await connect(slack, laptop.run)

    change(slack)
    await slack.delivered()
    refused = await pull(laptop)

    assert (refused.returncode, "no longer works" in refused.stderr) == (1, True)
    assert not (laptop.home / "skills").exists()


async def test_guests_and_outsiders_get_no_token_even_where_they_may_use_the_bot(slack, bot):
    outsider = slack.add_user("U0OUTSIDER", outsider=True)
    await bot.start({"slack": {"allow": {"guests": True, "external": True}}})

    for user in (GUEST, outsider):
        assert "Only full members" in await slash(slack, "connect", user=user)


async def test_the_official_mcp_client_lists_and_reads_a_skill_as_it_is_now(slack, bot, laptop, monkeypatch):
    monkeypatch.setattr("app.skills.library.SWEEP_S", 0)
    bot.put("drain", "Cordon it.", "Drain a node.")
    await start(bot)
    await connect(slack, laptop.run)

    async with laptop.mcp_client() as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        listed = await client.call_tool("skill_list", {})
        first = await client.call_tool("skill_read", {"name": "drain"})
        bot.put("drain", "Evict its pods.")
        second = await client.call_tool("skill_read", {"name": "drain"})

    assert tools == ["skill_list", "skill_read", "skill_propose"]
    assert "- drain: Drain a node." in listed.content[0].text
    assert "Cordon it." in first.content[0].text
    assert "Evict its pods." in second.content[0].text


@pytest.mark.slow
async def test_a_pull_of_a_thousand_unchanged_skills_is_one_request(slack, bot, laptop):
    for number in range(1000):
        bot.put(f"skill-{number}", "Do it.")
    await start(bot)
    card = await slash(slack, "connect")
    sent, answered = bytearray(), bytearray()

    async def copy(reader, writer, record):
        while chunk := await reader.read(65536):
            record += chunk
            writer.write(chunk)
        writer.close()

    async def relay(reader, writer):
        from_bot, to_bot = await asyncio.open_connection("127.0.0.1", bot.port)
        await asyncio.gather(copy(reader, to_bot, sent), copy(from_bot, writer, answered))

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as wire:
        laptop.env["SKILLBOOK_URL"] = f"http://127.0.0.1:{wire.sockets[0].getsockname()[1]}"
        laptop.env["SKILLBOOK_TOKEN"] = re.search(r"skb_\w+", card)[0]
        assert "1,000 added" in (await pull(laptop)).stdout
        sent.clear()
        answered.clear()
        assert "1,000 unchanged" in (await pull(laptop)).stdout

    assert sent.count(b" HTTP/1.1\r\n") == 1
    assert answered.startswith(b"HTTP/1.1 304 ")
    assert len(answered) < 500
    assert len(os.listdir(laptop.home / "skills")) == 1001  # with the record
