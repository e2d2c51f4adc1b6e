"""`skillbook run` as an operator meets it: bad starts, signatures, signals and logs."""

import asyncio
import hashlib
import hmac
import json
import secrets
import signal
import socket
import time

import aiohttp
import pytest

from adapters.sandbox import APPROVER
from tests.support.bot import BotProcess
from tests.support.model import fails, hangs, says
from tests.support.ports import free_port
from tests.support.talk import ask, patches, reads, writes

on_sqlite = pytest.mark.parametrize("database_url", [None], ids=["sqlite"])


async def refusal(process, settings=None, **variables):
    process.configure(settings or {})
    done = await process.cli("run", check=False, env=process.environment | variables, timeout=120)
    assert "Traceback" not in done.stderr
    assert not [value for value in variables.values() if value and value in done.stderr]
    return done.returncode, " ".join(done.stderr.split())


@on_sqlite
@pytest.mark.parametrize(
    ("settings", "variables", "code", "cause"),
    [
        ({}, {"SLACK_BOT_TOKEN": ""}, 2, "SLACK_BOT_TOKEN"),
        ({"slack": {"mode": "http"}}, {"SLACK_SIGNING_SECRET": ""}, 2, "SLACK_SIGNING_SECRET"),
        ({}, {"SLACK_BOT_TOKEN": "xoxb-" + "0" * 24}, 1, "invalid_auth to SLACK_BOT_TOKEN"),
        ({}, {"SLACK_APP_TOKEN": "xapp-" + "0" * 24}, 1, "invalid_auth to SLACK_APP_TOKEN"),
        ({"skills": {"enable": True}}, {}, 2, "skills.enable"),
        ({"model": {"name": "anthropic:any", "base_url": None}}, {}, 2, "ANTHROPIC_API_KEY"),
        ({"data_dir": "skillbook.toml"}, {}, 1, "data_dir"),
    ],
)
async def test_a_bad_start_names_its_cause(process, settings, variables, code, cause):
    exit_code, said = await refusal(process, settings, **variables)

    assert cause in said
    assert exit_code == code


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
async def test_a_replica_without_the_shared_volume_does_not_start(process):
    process.configure({})
    process.put("disk-full", "Vacuum the journal.")
    await process.history("disk-full")

    code, said = await refusal(process, {"data_dir": "unmounted"})

    assert (code, "skills is missing or empty" in said) == (1, True)


@on_sqlite
async def test_a_busy_port_names_the_setting(process):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, said = await refusal(process, {"http": {"port": taken.getsockname()[1]}})

    assert code == 1
    assert "http.port" in said


@on_sqlite
async def test_a_slack_that_cannot_be_reached_is_named(slack, process):
    slack.faults.fail("auth.test", "disconnect", rate=1)

    assert "slack.api_url" in (await refusal(process))[1]


@on_sqlite
async def test_a_second_bot_on_the_same_folder_is_turned_away(process):
    await process.start()

    assert "Another Skillbook" in (await refusal(process, {"http": {"port": free_port()}}))[1]


@on_sqlite
async def test_a_signal_ends_a_start_that_slack_keeps_waiting(slack, process):
    slack.faults.fail("auth.test", 429, rate=1, retry_after=100)
    starting = asyncio.create_task(process.start())
    await slack.wait_for(lambda: slack.calls["auth.test"], 60)
    starting.cancel()

    assert (await process.get("/readyz"))[0] == 503
    assert await asyncio.wait_for(process.stop(), 20) == 0


@on_sqlite
async def test_only_a_fresh_request_with_slacks_signature_is_heard(slack, model, process):
    process.environment |= {"SLACK_CLIENT_ID": "1.2", "SLACK_CLIENT_SECRET": secrets.token_hex(8)}
    await process.start({"slack": {"mode": "http"}})

    async def post(body, secret=slack.signing_secret, age=0, **headers):
        now = str(int(time.time()) - age)
        digest = hmac.new(secret.encode(), f"v0:{now}:".encode() + body, hashlib.sha256).hexdigest()
        signed = {"X-Slack-Request-Timestamp": now, "X-Slack-Signature": f"v0={digest}"} if secret else {}
        headers = {"Content-Type": "application/json"} | signed | headers
        async with aiohttp.ClientSession() as session:
            response = await session.post(process.url + "/slack/events", data=body, headers=headers)
            return response.status, await response.text()

    event = {"type": "app_mention", "channel": "C0ONCALL", "user": APPROVER, "text": "zebra", "ts": "1700000000.000100"}
    body = json.dumps({"type": "event_callback", "event": event}).encode()
    for wrong in ({"secret": "another"}, {"secret": ""}, {"age": 400}, {"age": -400}):
        assert (await post(body, **wrong))[0] == 401
    assert (await post(body, **{"X-Slack-Request-Timestamp": "noon"}))[0] in (400, 401)
    for broken in (b"{", b"[]", b"\xff"):
        assert (await post(broken))[0] == 400
    status, text = await post(b'{"type": "url_verification", "challenge": "abc"}')

    assert (status, json.loads(text)) == (200, {"challenge": "abc"})
    assert len((await ask(process)).posts) == model.count == 1
    assert "SLACK_SIGNING_SECRET" in process.log
    assert "zebra" not in process.log


@pytest.fixture
async def afresh(tmp_path, slack, model):
    """Not forked, so that it does its own imports."""
    made = BotProcess(tmp_path, slack, model)
    yield made
    await made.kill()


async def test_logs_are_json_and_hold_no_secret_and_no_ones_words(slack, afresh):
    process = afresh
    process.environment["OPENAI_API_KEY"] = key = secrets.token_hex(16)
    process.put("disk-full", "Zebra in a skill.")
    await process.start()

    await ask(process, "zebra?", reads("disk-full"), writes("new", "Zebra saved."), says("Zebra!"), user=APPROVER)
    await ask(process, "zebra?", fails(500, "zebra"), fails(401, f"Bad key {key} for zebra"))
    slack.faults.fail("chat.postMessage", "restricted_action")
    await ask(process, "zebra?", says("Zebra!"))
    assert await process.stop(signal.SIGINT) == 0

    events = [json.loads(line)["event"] for line in process.log.splitlines()]
    assert events.count("work_finished") == 3
    assert not {"library_message", "uncaught_exception"} & set(events)
    for text in ("zebra", key, slack.bot_token, slack.app_token, slack.signing_secret):
        assert text not in process.log.lower()


async def test_sigterm_finishes_the_running_turn_and_loses_no_waiting_one(slack, model, process):
    thinking = asyncio.Event()
    model.script(says("First.").held(thinking), says("Second."))
    await process.start()
    asked = await slack.mention("one")
    await model.asked()
    await slack.say("two", thread=asked)
    await slack.delivered()

    stopping = asyncio.create_task(process.stop())
    await slack.wait_for(lambda: "draining" in process.log)
    thinking.set()

    assert await stopping == 0
    assert "First." in slack.answers(asked)[0].text
    await process.start()
    await process.idle()
    assert [each.text.splitlines()[0] for each in slack.answers(asked)] == ["First.", "Second."]


async def test_after_kill_9_while_the_model_thinks_the_turn_goes_on_and_changes_once(slack, model, process):
    process.put("disk-full", "Step.")
    model.script(patches("disk-full", "Step.", "Step. Again."), hangs(), says("Patched."))
    await process.start({"limits": {"takeover_s": 2}})
    asked = await slack.mention("add a step", user=APPROVER)
    await model.asked(2)

    await process.kill()
    await process.start()
    await process.idle()

    [answer] = slack.answers(asked)
    assert "Patched." in answer.text
    assert "Undo" in answer.buttons
    assert process.read("disk-full").count("Again.") == 1
    assert model.requests[2].tool_results == model.requests[1].tool_results
