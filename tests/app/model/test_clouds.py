"""Bedrock, Gemini, Vertex AI and Azure at the wire, each through its own SDK."""

import asyncio
import json
from dataclasses import replace

import pytest

from app.model import ContextTooLongError, ModelDownError, ModelSetupError, NoAnswerError
from app.model.model import Model
from app.model.transcript import Reply, TextMessage, ToolCall, ToolResult, ToolSpec
from tests.support.cloud_wire import signed
from tests.support.clouds import KEY, NAMES, refuses
from tests.support.model import ModelServer, calls, fails, hangs, hangs_up, says, sends
from tests.support.review import token

SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
READ = ToolSpec("skill_read", "Read a skill.", SCHEMA)
QUESTION = [TextMessage("user", "How do I deploy?")]
each_provider = pytest.mark.parametrize("provider", NAMES)


def with_results(reply):
    return [*QUESTION, reply, *(ToolResult(call.id, call.name, f"Text {n}") for n, call in enumerate(reply.calls))]


@each_provider
async def test_a_model_reads_two_skills_and_may_then_only_answer(cloud, cloud_model, provider):
    model, answer = cloud_model(provider), "Remove <think>the thoughts</think> first."
    cloud.script(
        says("Looking.") + calls("skill_read", name="déploy") + calls("skill_read", name=token()),
        says(answer, tokens=(321, 12)),
        says("Step 1", cut_short=True),
    )
    first = await model.reply("Stable.", QUESTION, [READ])
    last = await model.reply("Stable.", with_results(first), [READ], may_call=False)

    assert (first.text, json.loads(first.calls[0].arguments)) == ("Looking.", {"name": "déploy"})
    assert last == Reply(answer, input_tokens=321, output_tokens=12)
    opening, closing = cloud.requests
    assert (opening.may_call, closing.may_call) == (True, False)
    assert opening.tools == {"skill_read": {"description": "Read a skill.", "parameters": SCHEMA}}
    assert closing.model == NAMES[provider].partition(":")[2]
    assert closing.system == "Stable."
    assert [call.arguments["name"] for call in closing.tool_calls] == ["déploy", "[redacted]"]
    assert closing.tool_results == ["Text 0", "Text 1"]
    assert closing.peer == opening.peer
    assert (await model.reply("", QUESTION, [])).cut_short


@pytest.mark.parametrize(
    ("name", "replayed"),
    [
        ("bedrock", signed("Private.")),
        ("bedrock:arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/ab12", signed("Private.")),
        ("google", signed("Private.")),
        ("google-cloud", signed("Private.")),
        ("azure-responses", "Private."),
    ],
)
async def test_signed_thinking_goes_back_from_a_checkpoint(cloud, cloud_model, name, replayed):
    cloud.script(calls("skill_read", name="deploy").thinks("Private."))
    first = await cloud_model(name).reply("", QUESTION, [READ])

    restarted = cloud_model(name)
    await restarted.reply("", with_results(first), [READ])

    assert first.text == ""
    assert replayed in json.dumps(cloud.requests[1].body) and "Private." not in cloud.requests[1].text
    # A turn that another provider began, or another release, goes on without it.
    foreign = Reply("", (ToolCall("call_1", "skill_read", '{"name": '),))
    for reply in (replace(first, replay='{"from": "another release"}'), foreign):
        assert (await restarted.reply("", with_results(reply), [READ])).text == "OK"


@pytest.mark.parametrize(
    ("provider", "credential", "place"),
    [
        ("bedrock", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"),
        ("google", "GOOGLE_API_KEY", "model.name"),
        ("google-cloud", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_LOCATION"),
        ("azure", "AZURE_OPENAI_API_KEY", "is a deployment"),
        ("azure-responses", "AZURE_OPENAI_API_KEY", "is a deployment"),
    ],
)
async def test_each_failure_has_its_reason_and_only_we_try_again(cloud, cloud_model, provider, credential, place):
    model = cloud_model(provider)
    for answer, kind, reason, tries in [
        (refuses("too_long"), ContextTooLongError, None, 1),
        (refuses("bad_key"), ModelDownError, f"refused the .*{credential}", 1),
        (refuses("no_model"), ModelDownError, f"no such model.*{place}", 1),
        (refuses("limited"), ModelDownError, "limiting", 4),
        (replace(refuses("limited"), headers={"retry-after": "50"}), ModelDownError, "limiting", 1),
        (fails(500), ModelDownError, "HTTP 500", 4),
        (hangs_up(), ModelDownError, "could not be reached", 4),
        (sends({"sign": "in"}), (ModelDownError, NoAnswerError), "could not be read|empty", None),
        (says("First, you").filtered(), NoAnswerError, "content filter", 1),
    ]:
        cloud.requests.clear()
        cloud.answer_with(lambda _, answer=answer: answer)
        with pytest.raises(kind, match=reason):
            await model.reply("", QUESTION, [READ])
        assert tries in (None, len(cloud.requests)), reason

    cloud.script(fails(400, "Ask for a smaller one."))
    with pytest.raises(ModelDownError) as raised:
        await model.check()
    assert raised.value.server_said == "Ask for a smaller one." and "smaller" not in raised.value.reason


@pytest.mark.parametrize(
    ("provider", "answer"),
    [
        ("google", sends({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})),
        ("azure", sends({"error": {"code": "content_filter", "message": "The response was filtered."}}, 400)),
        ("azure-responses", sends({"error": {"code": "content_filter", "message": "It was filtered."}}, 400)),
    ],
)
async def test_a_question_that_a_filter_blocks_is_not_asked_again(cloud, cloud_model, provider, answer):
    cloud.script(answer)
    with pytest.raises(NoAnswerError, match="content filter"):
        await cloud_model(provider).reply("", QUESTION, [READ])


@each_provider
async def test_a_stop_or_a_timeout_ends_the_request_at_the_provider(cloud, cloud_model, provider):
    cloud.answer_with(lambda _: hangs())
    turn = asyncio.create_task(cloud_model(provider).check())
    await cloud.asked()

    turn.cancel()

    await cloud.hung_up.wait()
    with pytest.raises(ModelDownError, match=r"within 0\.1 s"):
        await cloud_model(provider, timeout_s=0.1).check()


async def test_more_turns_than_a_thread_pool_has_threads_wait_for_bedrock_at_once(cloud, cloud_model):
    model, gate = cloud_model("bedrock"), asyncio.Event()
    cloud.answer_with(lambda request: says(request.last_user).held(gate))
    turns = asyncio.gather(*(model.reply("", [TextMessage("user", f"Q{n}")], []) for n in range(64)))

    await cloud.asked(64)
    gate.set()

    assert [reply.text for reply in await turns] == [f"Q{n}" for n in range(64)]


async def test_claude_on_bedrock_is_asked_to_cache_and_another_model_is_not(cloud, cloud_model):
    for name in ("bedrock", "bedrock:meta.llama3-3-70b-instruct-v1:0"):
        await cloud_model(name).reply("Stable.", QUESTION, [READ])

    claude, llama = (request.body for request in cloud.requests)
    assert [next(iter(block)) for block in claude["system"]] == ["text", "cachePoint"]
    assert claude["inferenceConfig"] == {"maxTokens": 4096}
    assert "cachePoint" not in json.dumps(llama)


async def test_a_bedrock_model_that_cannot_be_forbidden_calls_still_gets_a_valid_last_request(cloud, cloud_model):
    earlier = Reply("", (ToolCall("call_1", "skill_read", "{}"),))
    reply = await cloud_model("bedrock:amazon.nova-pro-v1:0").reply("", with_results(earlier), [READ], may_call=False)
    assert (reply.text, cloud.requests[0].tool_names) == ("OK", ["skill_read"])


@pytest.mark.parametrize("name", ["google", "bedrock:amazon.nova-pro-v1:0"])
async def test_a_schema_that_refers_to_itself_survives_the_providers_rewriting(cloud, cloud_model, name):
    node = {"type": "object", "properties": {"inner": {"$ref": "#/$defs/node"}}}
    schema = {"type": "object", "properties": {"tree": {"$ref": "#/$defs/node"}}, "$defs": {"node": node}}

    await cloud_model(name).reply("", QUESTION, [ToolSpec("find", "Finds.", schema)])

    assert "tree" in cloud.requests[0].tools["find"]["parameters"]["properties"]


async def test_azure_is_asked_not_to_keep_the_conversation(cloud, cloud_model):
    await cloud_model("azure-responses").check()
    assert cloud.requests[0].body["store"] is False


async def test_bedrock_is_asked_for_more_of_the_quota_only_when_a_reply_needs_it(cloud, cloud_model):
    cloud.script(says("A long run", cut_short=True, tokens=(100, 4096)), says("A long runbook.", tokens=(100, 5000)))
    model = cloud_model("bedrock")

    long = await model.reply("", QUESTION, [READ])
    await model.reply("", QUESTION, [READ])

    assert (long.text, long.cut_short, long.output_tokens) == ("A long runbook.", False, 9096)
    assert [request.body["inferenceConfig"]["maxTokens"] for request in cloud.requests] == [4096, 32_000, 4096]


@pytest.mark.parametrize("prefix", ["google-gla", "google-vertex", "gemini", "vertex", "vertexai"])
async def test_googles_models_have_two_prefixes_and_any_other_is_told_them(cloud, cloud_model, prefix):
    with pytest.raises(ModelSetupError, match="google:<model>, google-cloud:<model>"):
        cloud_model(f"{prefix}:gemini-x", cloud.credentials("google"))


async def test_with_base_url_a_prefix_is_part_of_the_gateways_own_name(cloud, cloud_model):
    cloud_model("azure")
    async with ModelServer() as gateway:
        model = Model("azure:prod-chat", base_url=gateway.base_url, timeout_s=20)
        await model.check()
        await model.close()

    [request] = gateway.requests
    assert (request.api, request.model) == ("chat", "azure:prod-chat")
    assert KEY not in str(request.headers)
