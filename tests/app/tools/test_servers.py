import asyncio
import json
import os
import secrets
import socket
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from app.tools import server as server_module
from app.tools.calls import CallResult
from app.tools.output import OUTPUT_CHARS
from tests.support import forks
from tests.support.paths import ROOT
from tests.support.ports import free_port
from tests.support.replica import until

SCRIPT = ROOT / "tests/support/mcp_server.py"
SERVER = forks.command(SCRIPT)
HEALTH = {"health": {"description": "Check", "argv": ["true"]}}


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(server_module, "TURN_WAIT_S", 60)  # for a busy machine
    monkeypatch.setattr(server_module, "PAUSES_S", (0,))


@pytest.fixture
def port():
    return free_port()


@asynccontextmanager
async def serving(port, style):
    process = forks.Process([SCRIPT, str(port), style])
    try:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            await asyncio.sleep(0.05)
        yield
    finally:
        process.kill()


async def test_a_stdio_server_is_offered_checked_called_and_closed(channel, monkeypatch, ended):
    token = secrets.token_hex(12)
    monkeypatch.setenv("SLACK_BOT_TOKEN", "ours")
    monkeypatch.setenv("MINE", token)
    ops = channel([token], mcp={"ops": {"command": SERVER, "env": ["MINE"], "auto_approve": ["pid", "ops_nap", "x"]}})
    first, second = await asyncio.gather(ops.offer(), ops.offer())
    assert first == second and not first.down
    [read] = [spec.name for spec in first.specs if spec.name.startswith("ops_env_read_")]
    assert (await ops.run(read, name="SLACK_BOT_TOKEN")).text == "unset"
    assert (await ops.run(read, name="MINE")).text == "[redacted]"

    call = await ops.prepare("ops_echo", text="é\u200b\n")
    assert (call.source, call.shown, call.needs_approval) == ("ops", 'ops_echo {"text": "é\\u200b\\n"}', True)
    assert not (await ops.prepare("ops_pid")).needs_approval
    assert not (await ops.prepare("ops_nap", seconds=1)).needs_approval
    assert "'text' is a required" in (await ops.prepare("ops_echo")).message
    assert "ops_echo" in (await ops.prepare("ops_nothing")).message
    assert "no tool" in (await ops.box.prepare([], "ops_pid", "{}")).message
    assert (await ops.run("ops_fail")).summary == "failed"
    assert len((await ops.run("ops_echo", text="word ", times=100_000)).text) <= OUTPUT_CHARS
    [(_, ok, detail)] = await ops.box.check()
    assert not ok and "`auto_approve` names `x`" in detail

    pid = (await ops.run("ops_pid")).text
    await ops.box.close()
    assert await ended(pid) and (await ops.offer()).down == {"ops": "the bot is stopping"}


async def test_a_call_that_crashes_or_floods_its_server_is_not_repeated_and_the_next_works(channel, tmp_path):
    ops = channel(mcp={"ops": {"command": SERVER}})
    outcome = await ops.run("ops_crash", log="log")
    assert outcome.summary == "outcome unknown" and "exit 3" in outcome.text
    assert "too much" in (await ops.run("ops_echo", text="x", times=9_000_000)).text
    assert await ops.run("ops_echo", text="hi") == CallResult(True, "hi", "done")
    assert (tmp_path / "log").read_text() == "ran\n"


async def test_a_stuck_server_is_replaced_but_not_under_another_threads_call(channel, ended, tmp_path):
    ops = channel(mcp={"ops": {"command": SERVER, "timeout_s": 2}})
    pid = (await ops.run("ops_pid")).text
    stopped = asyncio.create_task(ops.run("ops_nap", seconds=100, hold="stopped"))
    other = asyncio.create_task(ops.run("ops_nap", seconds=0, hold="other"))
    await until(lambda: (tmp_path / "stopped").exists() and (tmp_path / "other").exists())
    stopped.cancel()
    await asyncio.wait([stopped])
    (tmp_path / "other").unlink()
    assert (await other).text == "awake" and await ended(pid)
    pid = (await ops.run("ops_pid")).text
    assert (await ops.run("ops_nap", seconds=100, block=True)).summary == "timed out after 2 s"
    assert await ended(pid)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["./absent"], "not found"),
        (["sh", "-c", "exit 2"], "exit 2"),
        (["yes"], "too much"),
        (["yes", '{"jsonrpc": "2.0", "id": 1, "method": "ping"}'], "too much"),
        (["cat", "/dev/zero"], "too much"),
    ],
)
async def test_a_server_that_is_down_costs_only_its_own_tools(channel, command, reason):
    ops = channel(mcp={"ops": {"command": command}}, commands=HEALTH)
    offer = await ops.offer()
    assert [spec.name for spec in offer.specs] == ["health"] and reason in offer.down["ops"]
    assert "ops is down" in (await ops.prepare("ops_echo")).message


async def test_a_servers_last_words_go_to_the_operator_and_not_to_chat(channel):
    ops = channel(mcp={"ops": {"command": ["sh", "-c", "echo no repository >&2; exit 1"]}})
    assert (await ops.offer()).down == {"ops": "its process ended (exit 1)"}
    assert "no repository" in (await ops.box.check())[0][2]


async def test_only_the_first_turns_wait_for_a_hung_server(channel, monkeypatch, tmp_path, ended):
    monkeypatch.setattr(server_module, "TURN_WAIT_S", 0.2)
    monkeypatch.setattr(server_module, "START_S", 1)
    ops = channel(mcp={"ops": {"command": ["sh", "-c", "echo $$ >>pids; yes >&2"], "timeout_s": 1}})
    assert (await ops.offer()).down == {"ops": "it is still starting"}
    assert "did not answer within 1 s" in (await ops.prepare("ops_echo")).message
    turn = asyncio.create_task(ops.offer())
    for _ in range(20):  # turns of the event loop, not time
        await asyncio.sleep(0)
    assert "did not answer" in turn.result().down["ops"]
    await ops.box.close()
    assert all([await ended(pid) for pid in (tmp_path / "pids").read_text().split()])


@pytest.mark.parametrize("style", ["json", "sse"])
async def test_an_http_server_is_used_again_after_each_outage(channel, port, style, tmp_path):
    ops = channel(mcp={"ops": {"url": f"http://127.0.0.1:{port}/mcp"}})
    assert "could not be reached" in (await ops.offer()).down["ops"]
    async with serving(port, style):
        call = await ops.prepare("ops_echo", text="hi")
        assert "too much" in (await ops.run("ops_echo", text="x", times=9_000_000)).text
        assert (await ops.box.run(call)).text == "hi"
    async with serving(port, style):
        assert (await ops.box.run(call)).text == "hi"
        assert (await ops.run("ops_crash", log=str(tmp_path / "log"))).summary == "outcome unknown"
    assert (await ops.box.run(call)).summary == "server down"
    assert (tmp_path / "log").read_text() == "ran\n"


async def test_an_older_server_with_a_token_forgets_its_session_and_the_call_still_runs_once(channel, monkeypatch):
    token, calls, session = secrets.token_hex(12), [], ["first"]

    async def answer(request):
        if request.headers["Authorization"] != f"Bearer {token}":
            return web.Response(status=401)
        body = await request.json()
        if body["method"] != "initialize" and request.headers.get("Mcp-Session-Id") != session[0]:
            return web.Response(status=404 if "Mcp-Session-Id" in request.headers else 400)
        if "id" not in body:
            return web.Response(status=202)
        calls.append(body["method"])
        about = {"name": "old", "version": "1"}
        result = {
            "initialize": {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "serverInfo": about},
            "tools/list": {"tools": [{"name": "page", "inputSchema": {"type": "object", "anyOf": [{}]}}]},
            "tools/call": {"content": [{"type": "image", "data": "AA==", "mimeType": "image/png"}]},
        }[body["method"]]
        reply = {"jsonrpc": "2.0", "id": body["id"], "result": result}
        return web.json_response(reply, headers={"Mcp-Session-Id": session[0]})

    app = web.Application()
    app.router.add_post("/mcp", answer)
    async with TestServer(app) as old:
        ops = channel(mcp={"ops": {"url": str(old.make_url("/mcp")), "headers": {"Authorization": "Bearer ${OPS}"}}})
        monkeypatch.delenv("OPS", raising=False)
        assert (await ops.offer()).down == {"ops": "OPS is not set"}
        monkeypatch.setenv("OPS", "wrong")
        assert "HTTP 401" in (await ops.box.check())[0][2]
        monkeypatch.setenv("OPS", token)
        assert await ops.box.check() == [("ops", True, "offers page")]
        assert (await ops.offer()).specs[0].parameters == {"type": "object", "properties": {}}
        session[0] = "second"
        assert "image left out" in (await ops.run("ops_page")).text
        assert calls.count("tools/call") == 1
        await ops.box.close()


ONE_ERA = """
import json, sys
tools = {"tools": [{"name": "page", "inputSchema": {"type": "object"}}]}
fresh = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "x", "version": "1"}}
known = {
    "old": {"initialize": {"protocolVersion": "2024-11-05", **about}, "tools/list": tools},
    "new": {"server/discover": {"supportedVersions": ["2026-07-28"], **about, **fresh}, "tools/list": tools | fresh},
}[sys.argv[1]]
for asked in map(json.loads, sys.stdin):
    if "id" in asked:
        refused = sys.argv[1] == "new" and asked["method"] not in known  # the old one crashes instead
        answer = {"error": {"code": -32601, "message": "no"}} if refused else {"result": known[asked["method"]]}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


@pytest.mark.parametrize("era", ["old", "new"])
async def test_a_server_that_knows_only_one_version_of_the_protocol_works(channel, era):
    ops = channel(mcp={"ops": {"command": [sys.executable, "-c", ONE_ERA, era]}})
    assert await ops.box.check() == [("ops", True, "offers page")]


@pytest.mark.skipif(not os.environ.get("MCP_SERVER_GIT"), reason="set MCP_SERVER_GIT to the mcp-server-git program")
@pytest.mark.slow
async def test_the_public_git_server_reads_at_once_and_writes_after_a_restart(channel, tmp_path):
    git = ["git", "-C", str(tmp_path), "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "First"], check=True)
    tables = {"git": {"command": [os.environ["MCP_SERVER_GIT"], "--repository", "."], "auto_approve": ["git_log"]}}
    before = channel(mcp=tables)
    assert not (await before.prepare("git_git_log", repo_path=".")).needs_approval
    assert "First" in (await before.run("git_git_log", repo_path=".")).text
    arguments = json.dumps({"repo_path": ".", "branch_name": "fix"})
    card = await before.box.prepare(["git"], "git_git_create_branch", arguments)
    await before.box.close()
    assert card.needs_approval and not (tmp_path / ".git/refs/heads/fix").exists()

    after = channel(mcp=tables).box
    call = await after.prepare(["git"], card.tool, arguments)
    assert call.shown == card.shown and (await after.run(call)).ok
    assert (tmp_path / ".git/refs/heads/fix").exists()
