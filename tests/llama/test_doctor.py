"""What `skillbook doctor` makes of a server that is set up well, and of each way to set it up badly."""

import json

from adapters.sandbox import ONCALL
from app.turn.tools.skill_arguments import TOOLS
from tests.support import mcp_schemas


async def doctor(bot):
    """Its exit code, and its finding on the model."""
    done = await bot.cli("doctor", "--json", check=False)
    [finding] = [each for each in map(json.loads, done.stdout.splitlines()) if each["check"] == "model"]
    return done.returncode, finding


async def test_the_server_takes_our_tools_and_returns_a_call(llama, bot):
    await llama.start()

    code, finding = await doctor(bot)

    [exchange] = llama.exchanges
    assert [tool["function"]["name"] for tool in exchange.request["tools"]] == list(TOOLS)
    assert exchange.calls, exchange.response
    assert exchange.calls[0]["function"]["name"] in TOOLS
    assert (code, finding["level"], finding["message"]) == (0, "ok", "small answers, and calls tools.")


async def test_the_server_makes_a_grammar_of_a_channels_tools_whatever_their_limits(llama, bot):
    restart = {"description": "Restart", "argv": ["echo", "{host}"], "parameters": {"host": {"pattern": r"web-\d+"}}}
    properties = {
        "key": {"type": "string", "pattern": "[A-Z]+"},
        "body": {"type": "string", "maxLength": 65_536},
        "children": {"type": "array", "maxItems": 5000, "items": {"$ref": "#"}},
    }
    tracker = mcp_schemas.settings(create={"type": "object", "properties": properties})
    tools = {"commands": {"restart": restart}, "mcp": {"tracker": tracker}}
    bot.configure(bot.changes | {"tools": tools, "channels": {ONCALL: {"tools": ["restart", "tracker"]}}})
    await llama.start(reply_tokens=1)

    await doctor(bot)

    [exchange] = llama.exchanges
    assert len(exchange.request["tools"]) == len(TOOLS) + 2
    assert exchange.status == 200, exchange.response
    # With a grammar that it cannot read, the server goes on without one, and says so only here.
    assert "parsing grammar" not in llama.log


async def test_a_template_that_leaves_the_tools_out_is_noticed(llama, bot):
    await llama.start(("--jinja", "--chat-template", "chatml"), reply_tokens=8)

    _, finding = await doctor(bot)

    [exchange] = llama.exchanges
    assert "skill_read" not in await llama.prompt(exchange)
    assert not exchange.calls
    assert finding["level"] != "ok"  # a warning if the model answers in words, an error if it makes up a call
    assert finding["fix"].startswith("Choose a model that can call tools")


async def test_a_server_with_tools_switched_off_is_quoted(llama, bot):
    await llama.start(("--no-jinja",))

    code, finding = await doctor(bot)

    said = llama.exchanges[-1].error["message"]
    assert "--jinja" in said
    assert (code, finding["level"]) == (1, "error")
    assert f"Its server said: {said}" in finding["message"]


async def test_a_context_too_small_for_the_tools_is_named(llama, bot):
    await llama.start(context=256)

    code, finding = await doctor(bot)

    assert [each.error["type"] for each in llama.exchanges] == ["exceed_context_size_error"]
    assert (code, finding["level"], finding["fix"]) == (1, "error", "Raise the server's context size.")
