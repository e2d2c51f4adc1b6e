import secrets

import pytest

from adapters.cli.doctor.channels import read_channels
from adapters.cli.doctor.services import check_model, check_tools
from adapters.sandbox import ONCALL
from app.settings import Settings
from tests.support import mcp_schemas
from tests.support.model import ModelServer, calls, fails, says
from tests.support.review import token

PLAIN = {"type": "object", "properties": {"id": {"type": "string"}}}


def settings(folder, model=None, **schemas):
    tables = {"model": {"name": "small", "base_url": model.base_url}} if model else {}
    if schemas:
        tables |= {"tools": {"mcp": {"ops": mcp_schemas.settings(**schemas)}}, "channels": {ONCALL: {"tools": ["ops"]}}}
    return Settings.model_validate({"base_dir": folder} | tables)


async def test_a_servers_own_words_are_shown_without_credentials(tmp_path, monkeypatch):
    monkeypatch.setenv("MODEL_API_KEY", key := secrets.token_hex(12))
    async with ModelServer(lambda _: fails(400, f"Set --enable-auto-tool-choice, {key} {token()}")) as model:
        [finding] = await check_model(settings(tmp_path, model))

    assert finding.level == "error"
    assert finding.message.endswith("said: Set --enable-auto-tool-choice, [redacted] [redacted]")


@pytest.mark.parametrize(
    ("reply", "level"),
    [(calls("skill_list"), "ok"), (says("OK"), "warning"), (says('<tool_call>{"name": "skill_list"}'), "error")],
)
async def test_the_model_is_offered_the_real_tools_and_must_call_one(tmp_path, reply, level):
    async with ModelServer(lambda _: reply) as model:
        [finding] = await check_model(settings(tmp_path, model, find=PLAIN))

    assert finding.level == level
    assert {"skill_patch", "ops_find"} <= set(model.requests[0].tools)


async def test_a_tool_whose_schema_makes_no_sense_is_named_and_the_others_stay(tmp_path):
    endless = {"type": "object", "allOf": [{"$ref": "#"}]}

    chosen = settings(tmp_path, find=PLAIN, endless=endless)
    offers, left_out = await check_tools(chosen, (), read_channels(chosen, None))

    assert offers.message == "ops: offers find"
    assert left_out.level == "warning" and "endless is left out" in left_out.message
