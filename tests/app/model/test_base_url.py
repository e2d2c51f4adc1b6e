"""A server that is not a provider's own gets no credential that was meant for the provider."""

import os
from dataclasses import replace

import pytest
import structlog
from pydantic import ValidationError

from adapters.cli.doctor.services import check_model
from app.git.program import Git
from app.model import ModelDownError, ModelSetupError
from app.model.model import Model
from app.settings import Settings, secret_values
from tests.app.settings.test_clouds import ways_to_pass
from tests.support.clouds import KEY
from tests.support.model import ModelServer, fails, sends

OPENAIS = {
    "OPENAI_API_KEY": "ambient-key",
    "OPENAI_ADMIN_KEY": "ambient-admin",
    "OPENAI_ORG_ID": "ambient-organisation",
    "OPENAI_PROJECT_ID": "ambient-project",
    "OPENAI_CUSTOM_HEADERS": "Authorization: Bearer ambient-header\nX-Team-Token: ambient-team",
}
OTHERS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "AZURE_OPENAI_API_KEY", "AWS_SESSION_TOKEN")


@pytest.fixture
async def gateway(cloud):
    os.environ.update(OPENAIS | dict.fromkeys(OTHERS, "ambient-other"))
    async with ModelServer() as server:
        yield server


async def ask(gateway, name="small"):
    model = Model(name, base_url=gateway.base_url, timeout_s=20)
    try:
        await model.check()
    finally:
        await model.close()


@pytest.mark.parametrize("name", ["small", "openai:gpt-5", "anthropic:claude"])
async def test_a_gateway_gets_its_own_key_and_nothing_else(gateway, name):
    await ask(gateway, name)
    os.environ["MODEL_API_KEY"] = KEY
    await ask(gateway, name)

    assert "ambient" not in str([request.headers for request in gateway.requests])
    assert gateway.requests[1].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("version", ["", "2024-10-21"])
async def test_azure_gets_nothing_that_is_openais(cloud, cloud_model, version):
    await cloud_model("azure", cloud.credentials("azure") | OPENAIS | {"OPENAI_API_VERSION": version}).check()
    assert "ambient" not in str(cloud.requests[0].headers)


@pytest.mark.parametrize(("key", "advice"), [("", "set MODEL_API_KEY"), (KEY, "check MODEL_API_KEY")])
async def test_a_refusal_names_the_variable_in_chat_in_the_log_and_in_doctor(gateway, key, advice):
    os.environ["MODEL_API_KEY"] = key
    gateway.answer_with(lambda _: fails(401))

    with structlog.testing.capture_logs() as logged, pytest.raises(ModelDownError, match=advice):
        await ask(gateway)
    [finding] = await check_model(Settings.model_validate({"model": {"name": "small", "base_url": gateway.base_url}}))

    assert advice in str(logged) and advice in finding.message


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("<html>Sign in first</html>", "<html>Sign in first</html>"),
        ({"error": {"message": f"Unexpected endpoint for {KEY}"}}, "Unexpected endpoint for"),
        ({"choices": [{"message": {"content": 7}}]}, "'content': 7"),
    ],
)
async def test_doctor_quotes_a_success_that_is_no_completion(gateway, body, said):
    os.environ["MODEL_API_KEY"] = KEY
    gateway.answer_with(lambda _: sends(body))

    with structlog.testing.capture_logs() as logged:
        settings = Settings.model_validate({"model": {"name": "small", "base_url": gateway.base_url}})
        [finding] = await check_model(settings)

    assert "could not be read" in finding.message and said in finding.message
    assert KEY not in finding.message and said not in str(logged)


async def test_a_gateway_gets_its_cookie_back_and_the_librarys_name(gateway):
    gateway.script(replace(sends({"choices": [{"message": {"content": "OK"}}]}), headers={"Set-Cookie": "route=b"}))
    model = Model("small", base_url=gateway.base_url, timeout_s=20)
    try:
        await model.check()
        await model.check()
    finally:
        await model.close()

    assert [each.headers.get("cookie") for each in gateway.requests] == [None, "route=b"]
    assert gateway.requests[0].headers["user-agent"].startswith("pydantic-ai/")


@pytest.mark.parametrize("ending", ["", "/", "?api-version=1", "/?api-version=1"])
async def test_an_address_may_end_in_a_slash_or_a_query_and_odd_annotations_are_ignored(gateway, ending):
    gateway.script(sends({"choices": [{"message": {"content": "OK", "annotations": [7]}}]}))
    model = Model("small", base_url=gateway.base_url + ending, timeout_s=20)
    try:
        assert (await model.check())[0].text == "OK"
    finally:
        await model.close()


def test_a_password_in_the_address_is_refused_and_not_repeated():
    with pytest.raises(ModelSetupError, match="cannot hold a user or a password") as raised:
        Model("small", base_url="http://me:hunter2@127.0.0.1:1/v1", timeout_s=20)
    assert "hunter2" not in str(raised.value)


def test_the_gateways_key_is_masked_and_reaches_neither_a_tool_nor_git(tmp_path, monkeypatch):
    monkeypatch.setenv("MODEL_API_KEY", KEY)

    assert KEY in secret_values(Settings())
    assert "MODEL_API_KEY" not in Git(tmp_path, "", tmp_path, ()).text("-c", "alias.env=!env", "env")
    for tools in ways_to_pass("MODEL_API_KEY"):
        with pytest.raises(ValidationError, match="never passed to a tool"):
            Settings.model_validate({"model": {"name": "small", "base_url": "http://127.0.0.1/v1"}, "tools": tools})
