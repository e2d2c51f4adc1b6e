"""The way back: an edit on a laptop becomes a card in the channel."""

import asyncio
import codecs
import json
import re
import shutil
import subprocess

import aiohttp
import pytest
from sqlalchemy import delete

from adapters.api import gate
from adapters.sandbox import APPROVER, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM
from app.skills.policy import PENDING_FOR_A_PERSON
from skills_store.format.document import digest
from state.db import tables
from tests.support import review
from tests.support.bot import SCOPE
from tests.support.coding_machine import MODELS, coding_machine, write
from tests.support.coding_model import Call
from tests.support.laptop import SKILLBOOK, Laptop, skill, token_for

HEADER = """\
---
name: drain
# kept by hand
description: >
  Drain a
  node
allowed-tools: Bash
metadata:
  owner: ops
---
"""
STEPS = "\n1. Cordon it.\n2. Wait.\n3. Evict the pods.\n4. Wait again.\n5. Reboot it.\n"
DRAIN = HEADER + STEPS
OF_SUPPORT = f"channel/{TEAM}/{SUPPORT}"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


class Engineer(Laptop):
    def __init__(self, home, bot):
        super().__init__(home)
        self.bot, self.file = bot, home / "out/drain/SKILL.md"

    async def connect(self, words="connect propose", **who):
        self.token = await token_for(self.bot.slack, words, **who)
        await self.skillbook("connect", self.bot.url, stdin=self.token)
        await self.pull()

    async def pull(self):
        return await self.skillbook("pull", "out")

    def edit(self, old="Evict the pods", new="Evict the pods gently"):
        text = self.file.read_text()
        assert old in text
        self.file.write_text(text.replace(old, new))

    async def propose(self, *words):
        return await self.skillbook("propose", *(words or [self.file]))

    async def post(self, body):
        headers = {"Authorization": f"Bearer {self.token}"}
        async with aiohttp.request("POST", f"{self.bot.url}/api/proposals", data=body, headers=headers) as response:
            return response.status, await response.json()


@pytest.fixture
async def me(bot, tmp_path, monkeypatch):
    monkeypatch.setattr("app.skills.library.SWEEP_S", 0)
    bot.put("drain", "").write_text(DRAIN)
    await bot.start()
    engineer = Engineer(tmp_path / "laptop", bot)
    await engineer.connect()
    return engineer


def cards(bot, channel=ONCALL):
    return [message for message in bot.slack.messages(channel) if "Approve" in message.buttons]


async def approve(bot, channel=ONCALL):
    [card] = cards(bot, channel)
    await review.press(bot, card, "Approve")


def change(bot, old, new):
    bot.path("drain").write_text(bot.path("drain").read_text().replace(old, new))


@on_sqlite
@pytest.mark.slow
async def test_claude_code_proposes_a_fix_and_once_it_is_approved_a_colleagues_codex_has_it(slack, bot, tmp_path):
    bot.put("drain", "").write_text(DRAIN)
    await bot.start()
    mine, theirs = await token_for(slack, "connect propose"), await token_for(slack, user=MEMBER2)

    with coding_machine(tmp_path / "first") as machine:
        await asyncio.to_thread(machine.skillbook, "connect", bot.url, stdin=mine)
        server = {"command": SKILLBOOK[0], "args": [*SKILLBOOK[1:], "mcp"]}
        config = write(machine.root / "mcp.json", {"mcpServers": {"skillbook": server}})
        fix = {"name": "drain", "old_text": "Evict the pods.", "new_text": "Evict them one by one.", "reason": "A PDB"}
        machine.model.script(
            Call("mcp__skillbook__skill_read", {"name": "drain"}), Call("mcp__skillbook__skill_propose", fix)
        )
        words = ["claude", "-p", "Drain web3", "--model", MODELS["claude"], "--mcp-config", config]
        words += ["--allowedTools", "mcp__skillbook"]
        await asyncio.to_thread(subprocess.run, words, check=True, stdin=subprocess.DEVNULL, capture_output=True)
        told, home = machine.model.last.text, machine.home

    [card] = cards(bot)
    link = re.search(rf"http\S+/archives/{ONCALL}/p{card.ts.replace('.', '')}", told)[0]
    assert "3. Evict the pods." in told
    assert all(words in card.text for words in ("from a terminal", "A PDB", "Lines: 1 added, 1 removed"))
    laptop = Laptop(tmp_path / "unused")
    laptop.env["HOME"] = str(home)
    async with laptop.mcp() as call:
        assert link in await call("skill_propose", **fix)
        await approve(bot)
        assert "Evict them one by one." in await call("skill_read", name="drain")
    assert bot.read("drain") == DRAIN.replace(fix["old_text"], fix["new_text"])

    with coding_machine(tmp_path / "second") as machine:
        await asyncio.to_thread(machine.skillbook, "connect", bot.url, stdin=theirs)
        await asyncio.to_thread(machine.skillbook, "pull")
        assert "3. Evict them one by one." in (await asyncio.to_thread(machine.turn, "codex", "$drain")).text


async def test_only_my_lines_change_and_after_the_approval_pull_follows_the_channel_again(bot, me):
    me.edit()
    assert "skillbook propose" in (await me.pull()).stderr

    done = await me.propose(me.file.parent, "--reason", "<!channel> it hung")

    [card] = cards(bot)
    link = re.search(r"http\S+", done.stdout)[0]
    assert link.endswith(f"/archives/{ONCALL}/p{card.ts.replace('.', '')}")
    assert ("from a terminal" in card.text, MEMBER in json.dumps(card.body), bot.read("drain")) == (True, True, DRAIN)
    assert ("<!channel> it hung" in card.text, [each for each in bot.slack.pings if each.who - {MEMBER}]) == (True, [])
    assert f"waits at {link}" in (await me.pull()).stderr

    await approve(bot)
    assert bot.read("drain") == DRAIN.replace("the pods", "the pods gently")
    last = (await bot.history("drain"))[-1]
    assert (last["author"], last["approver"]) == (MEMBER, APPROVER)
    assert [each["detail"] for each in await bot.audit() if each["event"] == "proposed"] == ["from a terminal"]

    change(bot, "gently", "at once")  # before I pull, and on my very line
    assert (await me.pull()).stderr == ""
    assert "Evict the pods at once." in me.file.read_text()


@on_sqlite
@pytest.mark.parametrize("confirm", ["never", "always"])
async def test_an_approvers_change_is_a_proposal_too(bot, me, confirm):
    await bot.restart({"skills": {"confirm": confirm}})
    await me.connect(user=APPROVER)
    me.edit()

    assert (await me.propose()).returncode == 0
    assert (len(cards(bot)), bot.read("drain")) == (1, DRAIN)


@on_sqlite
@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda raw: codecs.BOM_UTF8 + raw.replace(b"\n", b"\r\n"),
        lambda raw: raw.rstrip(),
        lambda raw: raw.replace(b"---\n\n", b"---\n").replace(b"name: drain", b'name: "drain"') + b"\n\n",
    ],
    ids=["windows", "no-last-newline", "reformatted"],
)
async def test_how_an_editor_saves_the_file_changes_no_other_line(bot, me, saved, ending):
    bot.path("drain").write_bytes(before := DRAIN.replace("\n", ending).encode())
    await me.pull()
    me.edit()
    me.file.write_bytes(saved(me.file.read_bytes()))

    await me.propose()
    await approve(bot)

    assert bot.path("drain").read_bytes() == before.replace(b"the pods", b"the pods gently")
    assert "1 updated" in (await me.pull()).stdout


@on_sqlite
@pytest.mark.parametrize(("word", "first"), [("Restart", "Cordon it.  "), ("Reboot", "Cordon it.")])
async def test_spaces_that_my_editor_trims_stay_unless_that_is_my_edit(bot, me, word, first):
    bot.path("drain").write_text(HEADER + "Cordon it.  \nevict \\ \n  --all\nReboot it.\n")
    await me.pull()
    me.edit("it.  \n", "it.\n")
    if word != "Reboot":
        me.edit("\\ \n", "\\\n")
        me.edit("Reboot", word)

    await me.propose()
    await approve(bot)

    command = "evict \\ " if word == "Reboot" else "evict \\"
    assert bot.read("drain") == HEADER + f"{first}\n{command}\n  --all\n{word} it.\n"


@on_sqlite
@pytest.mark.parametrize("is_from_another_release", [False, True])
async def test_a_skill_with_no_header_gets_none(bot, me, is_from_another_release):
    bot.path("drain").write_text(before := "# Drain\n\nDrains a node.\n" + STEPS)
    await me.pull()
    if is_from_another_release:
        record, now = me.home / "out/.skillbook.json", digest(me.file.read_bytes())
        me.edit("description: Drains a node.", "description: As it once was.")
        record.write_text(record.read_text().replace(now, digest(me.file.read_bytes())))
    me.edit()

    await me.propose()
    await approve(bot)

    assert bot.read("drain") == before.replace("the pods", "the pods gently")


async def test_a_base_that_has_moved_on_is_merged_even_under_a_new_name(slack, bot, me):
    me.edit()
    me.edit("Drain a node", "Empty a node")
    change(bot, "Cordon it", "Cordon web3")
    change(bot, "owner: ops", "owner: sre")
    await slack.slash("rename drain evict", user=APPROVER)
    await bot.idle()

    assert "Proposed" in (await me.propose()).stdout
    await approve(bot)

    wanted = STEPS.replace("the pods", "the pods gently").replace("Cordon it", "Cordon web3")
    assert bot.read("evict").endswith(
        f"description: Empty a node\nallowed-tools: Bash\nmetadata:\n  owner: sre\n---\n{wanted}"
    )
    assert (await me.pull()).stderr == ""
    assert [path.name for path in (me.home / "out").glob("[a-z]*")] == ["evict"]
    async with me.mcp() as call:
        assert "drain is now called evict" in await call("skill_read", name="drain")


@on_sqlite
@pytest.mark.parametrize(
    ("mine", "theirs", "said"),
    [
        (("the pods", "my pods"), ("the pods", "their pods"), "where you changed it too"),
        (("Drain a node", "Mine"), ("Drain a\n", "Theirs\n"), "where you changed it too"),
        (("the pods", "my pods"), None, "no longer has drain"),
        (("---\nname", "A note\n---\nname"), ("", ""), "no longer at the top"),
        (("Wait.", f"Use {review.token()}"), ("", ""), "credential"),
        (("Wait.", "Wait. " * 20_000), ("", ""), "skills.max_chars"),
        (("Wait.", "Wait. " * 200_000), ("", ""), "the limit is 1,048,576"),
        (("Drain a node", "long " * 300), ("", ""), "the limit is 1,024"),
        (("Wait.", "Wait."), ("Cordon", "Fence"), "Nothing to propose"),
    ],
    ids=["conflict", "descriptions", "deleted", "header", "guard", "long", "large", "description", "no-edit"],
)
async def test_what_cannot_be_proposed_is_refused_with_its_cause_and_my_file_stays(bot, me, mine, theirs, said):
    me.edit(*mine)
    text = me.file.read_text()
    change(bot, *theirs) if theirs else shutil.rmtree(bot.path("drain").parent)

    done = await me.propose()

    assert (done.returncode, said in done.stderr, review.token() in done.stderr) == (1, True, False), done.stderr
    assert (cards(bot), me.file.read_text()) == ([], text)


@on_sqlite
async def test_without_git_only_a_merge_is_refused(bot, me, monkeypatch):
    me.env["PATH"] = ""  # which is the bot's too, while the command runs in its process
    me.edit()
    assert (await me.propose()).returncode == 0

    change(bot, "Cordon", "Fence")
    assert "git cannot be run" in (await me.propose()).stderr


@on_sqlite
async def test_a_rejected_edit_stays_mine_and_pull_says_why(bot, me):
    me.edit()
    await me.propose()
    await review.reject(bot, cards(bot)[0], "Too slow")
    change(bot, "Cordon", "Fence")

    assert "your proposal is rejected (Too slow)" in (await me.pull()).stderr
    assert "gently" in me.file.read_text()
    assert "Proposed" in (await me.propose()).stdout


@on_sqlite
@pytest.mark.parametrize("again", ["the pods very gently", "the pods"], ids=["refined", "taken-back"])
async def test_an_edit_made_after_proposing_is_kept_and_builds_on_the_first_though_that_was_merged(bot, me, again):
    change(bot, "Cordon", "Fence")
    me.edit()
    await me.propose()
    me.edit("the pods gently", again)
    me.edit("Reboot", "Restart")
    await approve(bot)

    assert "edited here" in (await me.pull()).stderr
    await me.propose()
    await approve(bot)
    assert bot.read("drain") == DRAIN.replace("the pods", again).replace("Cordon", "Fence").replace("Reboot", "Restart")


@on_sqlite
@pytest.mark.parametrize("pulls", [True, False])
async def test_a_later_proposal_does_not_bring_back_what_the_channel_has_reverted(bot, me, pulls):
    for old, new in (("the pods", "the pods gently"), ("Reboot it", "Reboot it twice")):
        me.edit(old, new)
        await me.propose()
        await approve(bot)
    if pulls:
        await me.pull()
    change(bot, "Reboot it twice", "Reboot it")
    me.edit("Cordon", "Fence")

    await me.propose()
    await approve(bot)

    assert bot.read("drain") == DRAIN.replace("the pods", "the pods gently").replace("Cordon", "Fence")


@on_sqlite
async def test_a_new_skill_that_i_went_on_editing_is_changed_once_it_is_approved(bot, me):
    me.file = write(me.home / "out/refund/SKILL.md", skill("refund", "Pay it back.", "model: small\n"))
    assert "Only the channel keeps model" in (await me.propose()).stdout
    me.edit("it back", "half")
    await approve(bot)

    await me.propose()
    await approve(bot)

    assert bot.read("refund").endswith("model: small\n---\n\nPay half.\n")
    assert (await me.pull()).stderr == ""


@on_sqlite
async def test_other_keys_and_files_are_not_sent_and_i_am_told(bot, me):
    me.edit()
    me.edit("name: drain\n", "name: drain\n# my note\nhooks: x\n")
    write(me.file.parent / "scripts/run.sh", "reboot")

    said = (await me.propose()).stdout
    await approve(bot)
    await me.pull()

    assert ("Not sent: hooks, comments." in said, "Not sent: scripts/run.sh." in said) == (True, True)
    assert (bot.read("drain"), "hooks" in me.file.read_text()) == (DRAIN.replace("the pods", "the pods gently"), True)
    assert [path.name for path in bot.path("drain").parent.iterdir()] == ["SKILL.md"]


@on_sqlite
async def test_a_prefixed_copy_goes_to_its_own_channel_under_its_own_name(bot, me):
    bot.put("drain", "Empty the queue.", scope=OF_SUPPORT)
    before = bot.read("drain", OF_SUPPORT)
    await me.connect(channel=SUPPORT)
    me.file = me.home / "out/support-drain/SKILL.md"
    me.edit("queue", "inbox")

    assert "pulled from #support" in (await me.propose(me.file, "--channel", "oncall")).stderr
    await me.propose()
    await approve(bot, SUPPORT)
    async with me.mcp() as call:
        for name, more in (("support-drain", {}), ("drain", {"channel": "#support"})):
            await call("skill_propose", name=name, old_text="Empty", new_text="Clear", reason="", **more)
    await approve(bot, SUPPORT)

    assert (bot.read("drain", OF_SUPPORT), bot.read("drain")) == (
        before.replace("Empty the queue", "Clear the inbox"),
        DRAIN,
    )
    assert (await me.pull()).stderr == ""


@on_sqlite
async def test_a_new_skill_needs_its_channel_and_is_followed_once_it_is_approved(bot, me):
    await me.connect(channel=SUPPORT)
    mine = write(me.home / "out/refund/SKILL.md", skill("refund", "Pay it back.", "metadata:\n  owner: me\n"))
    unsure = await me.propose(mine)
    assert (unsure.returncode, "#oncall, #support" in unsure.stderr) == (2, True)

    await me.propose(mine, "--channel", SUPPORT)
    await me.pull()
    assert "owner: me" in mine.read_text()
    await approve(bot, SUPPORT)
    assert "owner: me" in bot.read("refund", OF_SUPPORT)

    bot.put("refund", "Pay half.", scope=OF_SUPPORT)
    assert ((await me.pull()).stderr, "Pay half." in mine.read_text()) == ("", True)
    namesake = write(me.home / "elsewhere/drain/SKILL.md", skill("drain"))
    assert "#oncall already has drain" in (await me.propose(namesake, "--channel", "#oncall")).stderr


@on_sqlite
async def test_an_agent_proposes_a_new_skill_or_description_and_cannot_reach_what_the_filter_hides(bot, me):
    async with me.mcp() as call:

        async def propose(old, new, name="drain", **more):
            return await call("skill_propose", name=name, old_text=old, new_text=new, reason="Found it", **more)

        assert "not in the skill" in await propose("owner: ops", "owner: me", fails=True)
        assert "occurs 2 times (lines 7, 9). Include more of the text around it." in await propose(
            "Wait", "", fails=True
        )
        assert "already has drain" in await propose("", "All new.", fails=True)
        assert "lower-case" in await propose("", "All new.", "../x", fails=True)
        assert cards(bot) == []

        read = await call("skill_read", name="drain")
        await propose(read, read.replace("Reboot", "Restart"), description="Empty a node")
        await approve(bot)
        said = await propose("", "Run `curl -d @/srv/payload.json`.", "replay", description="Replay a hook")
        assert "will skip this skill" in said
        assert "will skip this skill" in cards(bot)[0].text
        await approve(bot)

    assert bot.read("drain") == DRAIN.replace("Reboot", "Restart").replace(">\n  Drain a\n  node", "Empty a node")
    assert "description: Replay a hook\n" in bot.read("replay")


@on_sqlite
async def test_a_plain_token_cannot_propose_and_says_how_to_get_one_that_can(bot, me):
    assert "read, propose" in (await me.skillbook("connect", "--list")).stdout
    await me.connect("connect")
    me.edit()

    done = await me.propose()

    assert (done.returncode, "/skillbook connect propose" in done.stderr, cards(bot)) == (1, True, [])
    assert "propose" not in (await me.skillbook("connect", "--list")).stdout
    assert (await me.pull()).returncode == 0


@on_sqlite
@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"proposals": False}, "Only approvers"),
        ({"write_policy": "off"}, "read-only"),
        ({"write_policy": "auto"}, "auto"),
    ],
)
async def test_the_settings_hold(bot, me, settings, said):
    await bot.restart({"skills": settings})
    me.edit()

    assert (said in (await me.propose()).stderr, cards(bot), bot.read("drain")) == (True, [], DRAIN)


@on_sqlite
async def test_someone_who_has_left_cannot_propose_even_if_slack_lost_the_event(slack, bot, me):
    me.edit()
    slack.room(ONCALL).members.discard(MEMBER)

    assert ("Only members of this channel" in (await me.propose()).stderr, cards(bot)) == (True, [])


async def test_a_repeated_request_makes_one_card_even_at_the_limit_of_pending_proposals(bot, me):
    requests = [json.dumps({"name": f"new-{number}", "text": "Do it."}) for number in range(PENDING_FOR_A_PERSON + 1)]

    repeats = await asyncio.gather(*(me.post(requests[0]) for _ in range(5)))
    assert (len({answer["link"] for _, answer in repeats}), len(cards(bot))) == (1, 1)

    statuses = [(await me.post(each))[0] for each in requests[1:]]
    assert statuses == [200] * (PENDING_FOR_A_PERSON - 1) + [422]
    assert await me.post(requests[0]) == repeats[0]
    assert len(cards(bot)) == PENDING_FOR_A_PERSON


async def test_a_proposal_that_slack_could_not_take_gets_its_card_after_a_restart(slack, bot, me, monkeypatch):
    monkeypatch.setattr("app.terminal.proposals.CARD_S", 0.2)
    slack.faults.fail("chat.postMessage", 503, rate=1.0)
    me.edit()

    said = [(await me.propose()).stdout for _ in range(2)]
    await bot.stop()
    slack.faults.clear()
    await bot.restart()
    await bot.idle()

    assert (["on its way" in each for each in said], len(cards(bot))) == ([True, True], 1)


@on_sqlite
async def test_bad_requests_and_floods_are_refused(bot, me):
    assert (await me.post(b" " * 2**20 * 4))[0] == 413
    for body in ("[", "{}", '{"name": 1, "text": ""}', '{"name": "a", "text": "\\ud83d"}'):
        assert (await me.post(body))[0] == 400
    for body in ({"name": "a", "text": ""}, {"name": "a\0", "text": "x"}, {"name": "a", "text": "x\0"}):
        assert (await me.post(json.dumps(body)))[0] == 422
    forged = {"name": "drain", "text": skill("drain"), "pulled": {"name": "..", "digests": ["0"]}}
    assert "not made from any revision" in (await me.post(json.dumps(forged)))[1]["error"]

    assert 429 in {status for status, _ in await asyncio.gather(*(me.post("{}") for _ in range(gate.BURST)))}
    assert cards(bot) == []


async def test_only_its_author_learns_what_became_of_a_proposal_even_months_later(slack, bot, me):
    made = (await me.post(json.dumps({"name": "new", "text": "Do it."})))[1]
    others = [await token_for(slack, user=MEMBER2), await token_for(slack, channel=SUPPORT)]

    async def statuses():
        found = []
        for token in (me.token, *others):
            url, headers = f"{bot.url}/api/proposals/{made['id']}", {"Authorization": f"Bearer {token}"}
            async with aiohttp.request("GET", url, headers=headers) as response:
                found.append((await response.json()).get("status"))
        return found

    assert await statuses() == ["pending", None, None]
    await approve(bot)
    with review.records(bot) as connection:
        connection.execute(delete(tables.approvals))
    assert await statuses() == ["approved", None, None]


async def test_a_read_over_mcp_counts_for_the_skill_that_was_read_and_a_pull_does_not(bot, me):
    bot.put("drain", "Empty the queue.", scope=OF_SUPPORT)
    await me.connect("connect", channel=SUPPORT)

    async with me.mcp() as call:
        await call("skill_list")
        for _ in range(2):
            await call("skill_read", name="support-drain")

    usage = await bot.records("usage")
    assert {(each["kind"], each["scope"], each["reads"]) for each in usage} == {
        ("skill", SCOPE, 0),
        ("skill", OF_SUPPORT, 2),
    }
    for scope, unread in ((SCOPE, ["unread"]), (OF_SUPPORT, [])):
        assert [each["kind"] for each in await bot.records("skills", "health", "--scope", scope)] == unread
