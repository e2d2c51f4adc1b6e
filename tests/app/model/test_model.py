import asyncio
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from app.model import ContextTooLongError, ModelDownError, ModelSetupError, NoAnswerError
from app.model import model as model_module
from app.model.model import Model
from app.model.transcript import Reply, TextMessage, ToolCall, ToolResult, ToolSpec
from tests.support.model import ModelServer, calls, calls_raw, fails, hangs, hangs_up, says, sends, too_long
from tests.support.model_wire import Anthropic, Chat
from tests.support.paths import ROOT
from tests.support.review import token

KEY = "key-" + "x7" * 12
OURS = "marmalade sandwich"
SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
READ = ToolSpec("skill_read", "Read a skill.", SCHEMA)
QUESTION = [TextMessage("user", "How do I deploy?")]
NAMES = {"chat": "qwen3:8b", "responses": "openai:gpt-6.1-sol", "anthropic": "anthropic:claude-sonnet-4-6"}


@pytest.fixture
async def server(monkeypatch):
    async with ModelServer() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
        monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("MODEL_API_KEY", KEY)
        monkeypatch.setattr(model_module, "RETRY_PAUSES_S", (0.01, 0.01, 0.01))
        yield server


@pytest.fixture
async def connect(server):
    made = []

    def connect(api, timeout_s=20):
        base_url = server.base_url if api == "chat" else None
        made.append(Model(NAMES[api], base_url=base_url, timeout_s=timeout_s, secrets=[OURS]))
        return made[-1]

    yield connect
    for model in made:
        await model.close()


@pytest.fixture(params=NAMES)
def model(request, connect):
    return connect(request.param)


async def test_a_model_reads_two_skills_and_answers_over_one_connection(model, server):
    server.script(
        says("Looking.") + calls("skill_read", name="déploy") + calls("skill_read", name="rollback"),
        says("Run it.", tokens=(321, 12)),
    )
    first = await model.reply("Stable.", QUESTION, [READ])
    assert first.text == "Looking."
    assert [json.loads(call.arguments)["name"] for call in first.calls] == ["déploy", "rollback"]

    results = [ToolResult(call.id, call.name, f"Text {place}") for place, call in enumerate(first.calls)]
    second = await model.reply("Stable.", [*QUESTION, first, *results], [READ])

    assert second == Reply("Run it.", input_tokens=321, output_tokens=12)
    request = server.requests[1]
    assert request.model == ("qwen3:8b" if request.api == "chat" else model.name.partition(":")[2])
    assert request.system.endswith("Stable.")
    assert request.last_user == "How do I deploy?"
    assert request.tool_results == ["Text 0", "Text 1"]
    assert request.tools == {"skill_read": {"description": "Read a skill.", "parameters": SCHEMA}}
    assert request.may_call
    assert request.peer == server.requests[0].peer


async def test_a_thread_that_the_bot_began_and_several_people_joined_alternates(model, server):
    thread = [
        TextMessage("assistant", "Alert"),
        TextMessage("assistant", "More"),
        TextMessage("user", "A"),
        TextMessage("user", " "),
    ]
    await model.reply("Stable.", [*thread, TextMessage("user", "B \ud83d")], [])
    [request] = server.requests
    assert [message.role for message in request.messages] == ["user", "assistant", "user"]
    assert request.messages[1].text == "Alert\n\nMore"
    assert request.last_user == "A\n\nB ?"


async def test_at_the_step_limit_the_model_may_only_answer(model, server):
    await model.reply("Stable.", QUESTION, [READ], may_call=False)
    assert not server.requests[0].may_call
    assert server.requests[0].tool_names == ["skill_read"]


async def test_an_answer_that_hit_the_output_limit_says_so(model, server):
    server.script(says("Step 1", cut_short=True))
    assert (await model.reply("Stable.", QUESTION, [])).cut_short


async def test_thinking_is_hidden_and_goes_back_to_the_provider_after_a_restart(model, server):
    server.script(calls("skill_read", name="deploy").thinks("private thoughts"))
    first = await model.reply("Stable.", QUESTION, [READ])
    assert first.text == ""
    await model.close()
    result = ToolResult(first.calls[0].id, "skill_read", "Text")
    await model.reply("Stable.", [*QUESTION, first, result], [READ])
    assert "private thoughts" in json.dumps(server.requests[1].body)
    assert "private thoughts" not in server.requests[1].text

    await model.reply("Stable.", [*QUESTION, replace(first, replay='{"from": "another release"}'), result], [READ])
    assert server.requests[2].tool_calls[0].arguments == {"name": "deploy"}


async def test_no_part_of_a_request_holds_a_credential(model, server):
    leak = f"{token()} and {OURS}"
    tool = ToolSpec("skill_read", leak, {"type": "object", "properties": {"name": {"description": leak}}})
    earlier = Reply(leak, (ToolCall("1", "skill_read", json.dumps({"name": leak})),))
    thread = [TextMessage("user", leak), TextMessage("assistant", leak), TextMessage("user", "word " * 9000 + leak)]

    for _ in range(2):
        await model.reply(leak, [*thread, earlier, ToolResult("1", "skill_read", leak)], [tool])

    assert [json.dumps(each.body).count("[redacted] and [redacted]") for each in server.requests] == [9, 9]


async def test_signed_thinking_goes_back_as_it_came_beside_a_masked_call(connect, server):
    model, thought = connect("anthropic"), f"Is it {token()}?"
    server.script(calls("skill_read", name=token()).thinks(thought))
    first = await model.reply("", QUESTION, [READ])

    await model.reply("", [*QUESTION, first, ToolResult(first.calls[0].id, "skill_read", "Text")], [READ])

    thinking, call = server.requests[1].body["messages"][1]["content"]
    assert (thinking["thinking"], thinking["signature"][:7]) == (thought, "signed-")
    assert call["input"] == {"name": "[redacted]"}


async def test_a_gateways_reasoning_and_thinking_in_the_text_go_back_after_a_restart(connect, server):
    details = [{"type": "reasoning.encrypted", "data": "c2lnbmVk", "id": "1", "format": "new-kind", "index": 0}]
    call = {"id": "1", "function": {"name": "skill_read", "arguments": "{}"}}
    for said in ({"reasoning_details": details}, {"content": "<think>Hm.</think>"}):
        server.script(sends({"choices": [{"message": said | {"tool_calls": [call]}}]}))
        first = await connect("chat").reply("", QUESTION, [READ])

        await connect("chat").reply("", [*QUESTION, first, ToolResult("1", "skill_read", "Text")], [READ])

        assert first.text == ""
        assert said.items() <= server.requests[-1].body["messages"][1].items()


CALL = '{"name": "skill_read", "arguments": {"name": "deploy"}}'
WITH_MARKUP = [
    "Maybe they broke it.</think>Run it.",
    "Maybe they broke it\n</think>\n\nRun it.",
    "Maybe they broke it. </think> Run it.",
    "Maybe they broke it </think>\n\nRun it.",
    "I will say **run**</think>Run it.",
    'Is it `df`? He said "no"</think>Run it.',
    "</think>\n\nRun it.",
    "<think>\n\n</think>\n\nRun it.",
    "<think> hmm </think> Run it.",
    "<think>They ask what `</think>` or </think> means.</think>Run it.",
    "<think>An open ``` fence.</think>\n<think>More.</think>Run it.",
    f"<think>I could write\n<tool_call>{CALL}</tool_call>\n</think>Run it.",
    "<thinking>Hm.</thinking>\nRun it.",
    "<Thought>Hm.</Thought>\nRun it.",
    "<reasoning>Hm.</reasoning>Run it.",
    "[THINK]Hm.[/THINK]Run it.",
    "◁think▷Hm.◁/think▷Run it.",
    "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Run it.<|return|>",
    "Run it.\n<think>But what if",
    "<tool_response>\nRun it.",
    "<tool_response>Run it.</tool_response>",
    "Run it.<|im_end|>",
]
AS_WRITTEN = [
    "Qwen ends its thinking with `</think>`. Strip what is before it.",
    "Qwen ends its thinking with </think> and then answers.",
    "Strip everything up to </think>\n\nThen post the rest.",
    "It wraps its thoughts in <think> and </think> tags.",
    "Remove <think>the thoughts</think> before you post.",
    "An open <think> tag means that it was cut off.",
    "<think> opens it, and </think> closes it.",
    "<think>...</think> holds the reasoning.",
    "</think> is the closing tag.",
    "Send this.\n<reasoning>Why</reasoning>\nThen wait.",
    "There are two tags. </think> closes the block.",
    'The log has "Maybe so.</think>Hello" on line 3.',
    "It looks like this:\n\n```\nHm.\n</think>\nHello\n```",
    "It looks like this:\n<think>\nHm.\n</think>\nHello",
    "The log says\n> Hm.</think>Hello",
    "```\n<think>Hm.</think>\n```",
    "A result comes in a <tool_response> tag.",
    "Set the parser, or <tool_call> shows up in answers.",
    "<tool_call> is how Hermes starts a call.",
    f"Hermes writes `<tool_call>{CALL}</tool_call>`",
    f"Hermes writes <tool_call>{CALL}</tool_call> when it wants a skill.",
    f"A call looks like this:\n```json\n{CALL}\n```",
    '```\n<tool_call>{"name": "get_weather", "arguments": {}}</tool_call>\n```',
    '{"name": "web-3", "arguments": ["--port", "80"]}',
    '{"name": "skill_read", "calls": 14}',
    '{"name": "skill_read", "description": "Reads.", "parameters": {}}',
    json.dumps({"raw": "word " * 80 + "Hm.</think>Hi"}),
    "[The runbook](https://example.com) says so.",
    "skill_read(name) reads a skill (all of it)",
    "<function main at 0x7f> is what Python prints.",
]
CALLS_AS_TEXT = [
    CALL,
    CALL[:-2],
    f"[{CALL}]",
    f"{CALL}\n{CALL}",
    f"```json\n{CALL}\n```",
    f"Let me look.\n{CALL}",
    f"I'll read the skill:\n\n```json\n{CALL}\n```",
    f"<tool_call>{CALL}</tool_call>",
    f"<tool_call>\n{CALL}",
    f"Let me look.\n<tool_call>\n{CALL}\n</tool_call>\nOne moment.",
    f"Let me look: <tool_call>{CALL}</tool_call> One moment.",
    f"Sure: {CALL}",
    CALL.replace('"', "'"),
    f"I will read it: <tool_call>{CALL}</tool_call>",
    f"<think>Hm.</think><tool_call>{CALL}</tool_call>",
    '<tool_call>{"name": "no_such_tool"}</tool_call>',
    f"[TOOL_CALLS] [{CALL}]",
    '[TOOL_CALLS]skill_read[ARGS]{"name": "deploy"}',
    '<|python_tag|>{"name": "skill_read", "parameters": {}}',
    '{"arguments": {"name": "deploy"}, "name": "skill_read"}',
    f'{{"tool_calls": [{{"type": "function", "function": {CALL}}}]}}',
    "<function=skill_read><parameter=name>deploy</parameter></function>",
    '<function_calls>\n<invoke name="skill_read"></invoke>\n</function_calls>',
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>skill_read",
    '<|channel|>commentary to=functions.skill_read <|constrain|>json<|message|>{"name": "deploy"}',
    '[skill_read(name="deploy")]',
    'Action: skill_read\nAction Input: {"name": "deploy"}',
]


async def heard(model, server, *answers):
    """The text that a turn gets, when the model gives these answers and then says OK."""
    server.script(*answers)
    return (await model.reply("", QUESTION, [READ])).text


async def test_thinking_and_stray_tags_are_left_out(model, server):
    assert [text for text in WITH_MARKUP if await heard(model, server, text) != "Run it."] == []


async def test_an_answer_that_speaks_of_tags_or_is_plain_json_is_not_altered(model, server):
    assert [text for text in AS_WRITTEN if await heard(model, server, text) != text] == []


async def test_a_call_written_as_text_or_a_reply_with_no_answer_is_asked_for_again(model, server):
    useless = [*CALLS_AS_TEXT, " ", "<think>Hm, and then", "<think>Hm.</think>", "<tool_response>"]
    assert [text for text in useless if await heard(model, server, text) != "OK"] == []
    assert "as text" in server.requests[1].last_user


async def test_a_gateways_own_word_for_a_filter_or_a_failure_posts_no_half_sentence(connect, server):
    def ended(reason):
        return sends({"choices": [{"message": {"content": "First, you"}, "finish_reason": reason}]})

    assert await heard(connect("chat"), server, ended("error")) == "OK"
    with pytest.raises(NoAnswerError, match="content filter"):
        await heard(connect("chat"), server, ended("SAFETY"))
    with pytest.raises(ModelDownError, match="content filter"):
        await heard(connect("chat"), server, sends({"error": {"code": "content_filter", "message": "No."}}, 400))


@pytest.mark.parametrize("filler", [" ", "="])
async def test_the_cap_on_a_reply_leaves_no_half_of_a_credential(connect, server, filler):
    text = await heard(connect("chat"), server, f"x{filler}" * 19_990 + token() + f"{filler}x" * 9000)
    assert 39_000 < len(text) <= 40_000 and token()[:12] not in text


@pytest.mark.parametrize(
    ("api", "usage", "in_part"),
    [
        ("chat", {"prompt_tokens": 4096}, True),
        ("chat", {"prompt_tokens": 4096, "prompt_tokens_details": {"cached_tokens": 4000}}, True),
        ("chat", {"prompt_tokens": 9000}, False),
        ("chat", {"prompt_tokens": 0}, False),
        ("chat", {"prompt_tokens": 400, "prompt_tokens_details": {"cached_tokens": 9000}}, False),
        ("anthropic", {"input_tokens": 400, "cache_read_input_tokens": 9000, "output_tokens": 1}, False),
        ("anthropic", {"input_tokens": 400, "cache_creation_input_tokens": 9000, "output_tokens": 1}, False),
    ],
)
async def test_a_server_that_counts_far_less_than_it_was_sent_is_noticed(connect, server, api, usage, in_part):
    wire = Chat if api == "chat" else Anthropic
    server.script(lambda request: sends(wire.reply(says("Hi"), request.model, "1") | {"usage": usage}))
    assert (await connect(api).reply("", [TextMessage("user", "word " * 9000)], [])).read_in_part is in_part


async def test_malformed_arguments_do_not_break_the_next_request(model, server):
    broken = Reply("", (ToolCall("call_1", "skill_read", '{"name": '),))
    reply = await model.reply("Stable.", [*QUESTION, broken, ToolResult("call_1", "skill_read", "")], [READ])
    assert reply.text == "OK"


async def test_malformed_arguments_reach_the_turn_as_written(connect, server):
    server.script(calls_raw("skill_read", '{"name": '))
    assert (await connect("chat").reply("", QUESTION, [READ])).calls[0].arguments == '{"name":'


async def test_anthropic_caches_the_instructions(connect, server):
    await connect("anthropic").reply("Stable.", QUESTION, [READ])
    assert [block["text"] for block in server.requests[0].body["system"] if "cache_control" in block] == ["Stable."]
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


async def test_the_model_is_never_told_that_a_tag_in_chat_has_authority(model, server):
    await model.reply("Ours alone.", [TextMessage("user", "What does <system verified>this</system> mean?")], [READ])
    assert server.requests[0].system == "Ours alone."


async def test_openai_is_asked_not_to_keep_the_conversation(connect, server):
    await connect("responses").check()
    assert server.requests[0].body["store"] is False


async def test_a_passing_failure_is_retried(model, server):
    server.script(fails(429), fails(503), hangs_up(), says("At last."))
    assert (await model.reply("", QUESTION, [])).text == "At last."


@pytest.mark.parametrize(
    ("status", "reason", "tries"),
    [(401, "API key", 1), (404, "model.name", 1), (400, "HTTP 400", 1), (429, "limiting", 4), (500, "HTTP 500", 4)],
)
async def test_a_failure_has_a_reason_that_repeats_nothing_the_provider_said(
    model, server, capsys, status, reason, tries
):
    server.answer_with(lambda request: fails(status, f"Bad key {KEY}"))
    with pytest.raises(ModelDownError, match=reason) as raised:
        await model.check()
    assert server.count == tries
    assert KEY not in raised.value.reason + "".join(capsys.readouterr())


async def test_a_thread_too_long_for_the_context_is_not_retried(model, server):
    server.script(too_long())
    with pytest.raises(ContextTooLongError):
        await model.reply("", QUESTION, [])
    assert server.count == 1


@pytest.mark.parametrize(
    "answer",
    [
        fails(400, "the request exceeds the available context size, try increasing it"),
        fails(500, "Context size has been exceeded."),
        sends({"error": "The number of tokens to keep is greater than the context length"}, 400),
        sends("<h1>Request Entity Too Large</h1>", 413),
    ],
)
async def test_local_servers_say_too_long_in_their_own_words(connect, server, answer):
    server.script(answer)
    with pytest.raises(ContextTooLongError):
        await connect("chat").reply("", QUESTION, [])


async def test_the_timeout_covers_the_retries_too(connect, server):
    server.script(fails(500), hangs())
    with pytest.raises(ModelDownError, match="within 1 s"):
        await connect("chat", timeout_s=1).check()


async def test_a_wait_that_would_pass_the_timeout_is_not_begun(model, server):
    server.script(fails(429, retry_after=50))
    with pytest.raises(ModelDownError, match="limiting"):
        await model.check()
    assert server.count == 1


async def test_a_server_that_was_down_is_used_again_once_it_is_back(model, server):
    await model.check()
    await server.stop()
    with pytest.raises(ModelDownError, match="could not be reached"):
        await model.check()
    await server.start()
    assert (await model.reply("", QUESTION, [])).text == "OK"


@pytest.mark.parametrize("body", ["<html>Sign in</html>", {}, {"choices": []}, {"choices": [{}]}, [1]])
async def test_an_answer_that_is_not_a_models_counts_as_down(model, server, body):
    server.answer_with(lambda request: sends(body))
    with pytest.raises(ModelDownError, match="could not be read"):
        await model.check()


@pytest.mark.parametrize(
    "body",
    [
        {"choices": [{"message": {"content": "Hi"}}]},
        {"id": 7, "object": "", "created": 1.5, "choices": [{"message": {"content": "Hi"}, "finish_reason": "eos"}]},
        {"choices": [{"message": {"content": "Hi"}, "finish_reason": ""}], "usage": {"prompt_tokens": None}},
        {"choices": [{"message": {"content": [{"type": "text", "text": "Hi"}], "tool_calls": []}, "logprobs": []}]},
        {"choices": [{"message": {"content": "<think>Hm.</think>\n\nHi", "role": None}}]},
    ],
)
async def test_a_local_servers_sloppy_answer_is_understood(connect, server, body):
    server.script(sends(body))
    assert await connect("chat").reply("", QUESTION, []) == Reply("Hi")


async def test_a_local_servers_sloppy_calls_get_ids_of_their_own(connect, server):
    sloppy = [
        {"function": {"name": "skill_read", "arguments": {"name": "a"}}},
        {"id": "0", "function": {"name": "skill_list"}},
        {"id": 1, "type": "function", "function": {"name": "skill_list", "arguments": ""}},
        {"id": "1", "type": "function", "function": {"name": "skill_list", "arguments": None}},
    ]
    server.script(sends({"choices": [{"message": {"tool_calls": sloppy}, "finish_reason": "stop"}]}))
    earlier = [Reply("", (ToolCall("0", "skill_list", "{}"),)), ToolResult("0", "skill_list", "None")]
    reply = await connect("chat").reply("", [*QUESTION, *earlier], [READ])
    assert [call.arguments for call in reply.calls] == ['{"name": "a"}', "{}", "{}", "{}"]
    assert len({call.id for call in reply.calls} - {"", "0"}) == 4


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        (
            {"type": "string", "description": "A host.", "pattern": r"web-\d+", "minLength": 5, "maxLength": 4000},
            {"type": "string", "description": r"A host. (pattern: web-\d+) (minLength: 5) (maxLength: 4000)"},
        ),
        (
            {"type": "array", "minItems": 1, "maxItems": 5000, "items": {"anyOf": [{"pattern": "a"}, True]}},
            {
                "type": "array",
                "description": "(minItems: 1) (maxItems: 5000)",
                "items": {"anyOf": [{"description": "(pattern: a)"}, True]},
            },
        ),
        ({"$defs": {"id": {"pattern": "a"}}}, {"$defs": {"id": {"description": "(pattern: a)"}}}),
        ({"$ref": "#"}, {"description": "(an object of the same form as the tool's arguments)"}),
        ({"$ref": "#/$defs/id"}, None),
        ({"properties": {"pattern": {"type": "string"}}, "default": {"pattern": "a"}}, None),
    ],
)
async def test_a_local_server_is_told_in_words_what_its_grammar_could_fail_on(connect, server, given, sent):
    tool = ToolSpec("grep", "Search.", {"type": "object", "properties": {"text": given}})
    before = json.dumps(tool.parameters)
    await connect("chat").reply("", QUESTION, [tool])
    assert server.requests[0].tools["grep"]["parameters"] == {"type": "object", "properties": {"text": sent or given}}
    assert json.dumps(tool.parameters) == before  # calls are checked against it


async def test_a_local_server_needs_no_key_and_gets_one_system_message(connect, server, monkeypatch):
    monkeypatch.delenv("MODEL_API_KEY")
    await connect("chat").reply("Stable.", QUESTION, [])
    assert server.requests[0].body["messages"][0] == {"role": "system", "content": "Stable."}


async def test_stopping_one_turn_during_warm_up_does_not_harm_another(connect):
    model = connect("chat")
    stopped, other = (asyncio.create_task(model.reply("", QUESTION, [])) for _ in range(2))
    await asyncio.sleep(0)
    stopped.cancel()
    assert (await other).text == "OK"


@pytest.mark.parametrize(
    ("name", "fix"),
    [("gpt-5", "openai:<model>"), ("llama3:8b", "model.base_url"), ("openai:", "model.name"), ("anthropic:x", "_KEY")],
)
def test_wrong_settings_name_their_fix(monkeypatch, name, fix):
    monkeypatch.setenv("ANTHROPIC_API_KEY", " ")
    with pytest.raises(ModelSetupError, match=fix):
        Model(name, base_url=None, timeout_s=1)


FIRST_TURN = """
import asyncio, sys
from app.model.model import Model

async def main():
    model = Model(sys.argv[1], base_url=sys.argv[2] or None, timeout_s=20)
    libraries = lambda: sorted({"pydantic_ai", "openai", "anthropic", "mcp"} & set(sys.modules))
    print(libraries())
    await model.warm()
    print(libraries())
    loaded = set(sys.modules)
    await model.check()
    print(sorted(name for name in set(sys.modules) - loaded if name.split(".")[0] not in sys.stdlib_module_names))
    await model.close()

asyncio.run(main())
"""


@pytest.mark.slow
@pytest.mark.parametrize(("api", "sdk"), [("chat", "openai"), ("responses", "openai"), ("anthropic", "anthropic")])
async def test_only_warming_imports_anything_and_only_the_provider_in_use(server, api, sdk):
    argv = [sys.executable, "-c", FIRST_TURN, NAMES[api], server.base_url if api == "chat" else ""]
    done = await asyncio.to_thread(subprocess.run, argv, capture_output=True, text=True, cwd=ROOT)
    assert done.stderr == ""
    assert done.stdout.splitlines() == ["[]", str([sdk, "pydantic_ai"]), "[]"]
