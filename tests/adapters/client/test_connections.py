"""Several channels on one laptop. Each has a server of its own here, so that it can fail alone."""

import json
from contextlib import ExitStack

import pytest

from tests.support.laptop import TOKEN, Laptop, ScriptedServer, files_in, skill


@pytest.fixture
def laptop(tmp_path):
    return Laptop(tmp_path / "home")


@pytest.fixture
def connect(laptop):
    async def connect(channel, **bodies):
        server = stack.enter_context(ScriptedServer())
        server.channel, server.skills = channel, {name: skill(name, body) for name, body in bodies.items()}
        assert (await laptop.skillbook("connect", server.url, stdin=TOKEN)).returncode == 0
        return server

    with ExitStack() as stack:
        yield connect


def bodies(laptop, folder="out"):
    """By the name in each header, which has to be its folder's."""
    texts = {path.partition("/")[0]: text for path, text in files_in(laptop.home / folder).items()}
    assert all(f"name: {name}\n" in text for name, text in texts.items())
    return {name: text.splitlines()[-1] for name, text in texts.items()}


async def pulled(laptop, **env):
    await laptop.skillbook("pull", "out", **env)
    return bodies(laptop)


async def listed(laptop):
    return [line.split()[0] for line in (await laptop.skillbook("connect", "--list")).stdout.splitlines()[1:]]


async def test_the_earlier_connection_keeps_a_name_whichever_had_it_first(laptop, connect):
    oncall = await connect("#oncall", disk="Free it.")
    await connect("#support", drain="Queue.", refund="Pay.")
    assert await pulled(laptop) == {"disk": "Free it.", "drain": "Queue.", "refund": "Pay."}

    oncall.skills["drain"] = skill("drain", "Node.")
    done = await laptop.skillbook("pull", "out")
    assert "drain is support-drain" in done.stdout
    assert bodies(laptop) == {"disk": "Free it.", "drain": "Node.", "support-drain": "Queue.", "refund": "Pay."}

    del oncall.skills["drain"]
    assert await pulled(laptop) == {"disk": "Free it.", "drain": "Queue.", "refund": "Pay."}


async def test_a_prefix_never_takes_a_real_name_and_always_gives_a_valid_one(laptop, connect):
    long = "x" * 64
    await connect("#oncall", **{"drain": "1", long: "2"})
    await connect("#support", **{"drain": "3", long: "4"})
    await connect("#支援", **{"drain": "5", "support-drain": "6"})

    found = await pulled(laptop)

    assert sorted(found.values()) == list("123456")
    assert (found["support-drain"], found["support-2-drain"]) == ("6", "3")
    assert max(map(len, found)) == 64


@pytest.mark.parametrize("status", [503, 401])
async def test_one_that_fails_stops_no_other_and_gives_up_none_of_its_names(laptop, connect, status):
    oncall, support = await connect("#oncall", drain="Node."), await connect("#support", drain="Queue.")
    await pulled(laptop)
    oncall.answer, support.skills["drain"] = (status, {}, b""), skill("drain", "New.")

    done = await laptop.skillbook("pull", "out")
    await laptop.skillbook("pull", "other")

    assert (done.returncode, "#oncall" in done.stderr, "Stale in" in done.stderr) == (1, True, status == 401)
    assert bodies(laptop) == {"drain": "Node.", "support-drain": "New."}
    assert bodies(laptop, "other") == {"support-drain": "New."}
    async with laptop.mcp() as call:
        assert "- support-drain: About drain (#support)" in await call("skill_list")
        assert "New." in await call("skill_read", name="support-drain")
        old = await call("skill_read", name="drain", fails=status == 401)
        assert ("#oncall" in old, "New." in old) == (True, False)
        new = await call("skill_propose", name="replay", old_text="", new_text="Do it.", reason="", fails=True)
        assert "Say which channel the new skill is for (`channel`): #oncall, #support." in new


async def test_an_edited_copy_keeps_its_name_and_costs_no_channel_its_skill(laptop, connect):
    oncall = await connect("#oncall", disk="Free it.")
    await connect("#support", drain="Queue.", disk="Ask ops.")
    await pulled(laptop)
    for name in ("drain", "disk"):
        (laptop.home / "out" / name / "SKILL.md").write_text(skill(name, "Mine."))
    oncall.skills = {"drain": skill("drain", "Node.")}

    assert await pulled(laptop) == {
        "drain": "Mine.",
        "oncall-drain": "Node.",
        "disk": "Mine.",
        "support-disk": "Ask ops.",
    }


async def test_a_folder_that_an_earlier_release_pulled_into_is_known_once_it_is_named_as_stale(laptop, connect):
    oncall = await connect("#oncall", drain="Node.")
    await pulled(laptop)
    (laptop.home / ".local/state/skillbook/pulled.json").unlink()
    oncall.answer = (401, {}, b"")

    assert "skillbook disconnect oncall" in (await laptop.skillbook("pull", "out")).stderr
    await laptop.skillbook("disconnect", "oncall")
    assert bodies(laptop) == {}


@pytest.mark.parametrize("word", ["#oncall", "oncall", "OnCall"])
async def test_disconnect_removes_what_it_pulled_from_every_folder_but_not_my_edit(laptop, connect, word):
    await connect("#oncall", drain="Node.", disk="Free it.")
    await connect("#support", refund="Pay.")
    await laptop.skillbook("pull")
    await pulled(laptop)
    (laptop.home / "out/disk/SKILL.md").write_text(skill("disk", "Mine."))

    done = await laptop.skillbook("disconnect", word)

    assert (done.returncode, "disk alone: it was edited here" in done.stderr) == (0, True)
    assert bodies(laptop) == {"disk": "Mine.", "refund": "Pay."}
    assert bodies(laptop, ".claude/skills") == bodies(laptop, ".agents/skills") == {"refund": "Pay."}
    assert await listed(laptop) == ["#support"]
    assert "disk. Connect it again, or delete your edit" in (await laptop.skillbook("pull", "out")).stderr
    assert not [path for path in (laptop.home / ".cache").rglob("*.json") if "Node." in path.read_text()]


async def test_disconnect_names_the_channels_that_there_are(laptop, connect):
    await connect("#oncall")

    done = await laptop.skillbook("disconnect", "support")

    assert (done.returncode, "These are: #oncall" in done.stderr) == (2, True)


async def test_copies_whose_connection_is_gone_are_named_as_stale_until_they_are_removed(laptop, connect):
    await connect("#oncall", drain="Node.")
    await pulled(laptop)
    (laptop.home / ".config/skillbook/connection.json").unlink()
    assert "is not connected: drain" in (await laptop.skillbook("pull", "out")).stderr
    await connect("#support", drain="Queue.")

    for command in (["pull", "out"], ["connect", "--list"]):
        done = await laptop.skillbook(*command)
        assert (done.returncode, "since #oncall is not connected: drain" in done.stderr) == (0, True)
    assert bodies(laptop) == {"drain": "Node.", "support-drain": "Queue."}

    await laptop.skillbook("disconnect", "oncall")
    assert (await laptop.skillbook("pull", "out")).stderr == ""
    assert bodies(laptop) == {"drain": "Queue."}


async def test_the_environment_names_one_connection_alone(laptop, connect):
    oncall, support = await connect("#oncall", drain="Node."), await connect("#support", drain="Queue.")
    await pulled(laptop)
    oncall.requests.clear()
    support.skills["drain"] = skill("drain", "New.")
    env = {"SKILLBOOK_URL": support.url, "SKILLBOOK_TOKEN": TOKEN}

    done = await laptop.skillbook("pull", "out", **env)
    await laptop.skillbook("pull", "other", **env)

    assert (done.stderr, oncall.requests) == ("", [])
    assert bodies(laptop) == {"drain": "Node.", "support-drain": "New."}
    assert bodies(laptop, "other") == {"drain": "New."}


async def test_a_new_token_or_address_for_a_channel_keeps_its_place(laptop, connect):
    oncall = await connect("#oncall", drain="Node.")
    await connect("#support", drain="Queue.")
    await pulled(laptop)

    assert "in place of" in (await laptop.skillbook("connect", oncall.url, stdin="skb_new")).stdout
    oncall.answer = (404, {}, b"")
    await connect("#oncall", drain="Moved.")

    assert await listed(laptop) == ["#oncall", "#support"]
    assert await pulled(laptop) == {"drain": "Moved.", "support-drain": "Queue."}


async def test_two_bots_can_have_a_channel_of_one_name(laptop, connect):
    await connect("#oncall", drain="First.")
    second = await connect("#oncall", drain="Second.")
    assert await pulled(laptop) == {"drain": "First.", "oncall-drain": "Second."}

    assert "Several connections" in (await laptop.skillbook("disconnect", "oncall")).stderr
    await laptop.skillbook("disconnect", second.url)
    assert bodies(laptop) == {"drain": "First."}


async def test_the_first_releases_connection_stays_the_earliest(laptop, connect):
    oncall = await connect("#oncall", drain="Node.")
    await laptop.skillbook("disconnect", "oncall")
    (laptop.home / ".config/skillbook/connection.json").write_text(json.dumps({"url": oncall.url, "token": TOKEN}))

    await connect("#support", drain="Queue.")

    assert await pulled(laptop) == {"drain": "Node.", "support-drain": "Queue."}


async def test_connections_that_were_kept_one_above_the_rest_keep_their_order(laptop, connect):
    await connect("#oncall", drain="Node.")
    await connect("#support", drain="Queue.")
    file = laptop.home / ".config/skillbook/connection.json"
    first, second = json.loads(file.read_text())["connections"]
    file.write_text(json.dumps(first | {"later": [second]}))

    await connect("#billing")

    assert await listed(laptop) == ["#oncall", "#support", "#billing"]


@pytest.mark.parametrize("text", ["", "[]", '{"later": [1]}', '{"url": "x", "token": "y"}'])
async def test_a_damaged_file_is_named_and_connecting_mends_it(laptop, connect, text):
    await connect("#oncall")
    (laptop.home / ".config/skillbook/connection.json").write_text(text)
    assert "connection.json is damaged" in (await laptop.skillbook("pull")).stderr

    await connect("#support")
    assert await listed(laptop) == ["#support"]


async def test_pull_warns_of_an_amount_that_claude_code_would_fill_in(laptop, connect):
    await connect("#support", credit="Credit the customer $2 for each hour.", refund="Refund $2.50.")

    done = await laptop.skillbook("pull", "out")

    assert ("In credit: Claude Code puts" in done.stderr, "refund" in done.stderr) == (True, False)
    assert bodies(laptop)["credit"] == "Credit the customer $2 for each hour."
