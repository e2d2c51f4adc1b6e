"""The clouds' secrets are masked, and a tool never gets those that the model signs in with."""

import pytest
from pydantic import ValidationError

from app.git.program import Git
from app.model.providers import PROVIDERS, credentials_of
from app.settings import Settings, secret_values

SECRETS = [
    ("bedrock", "AWS_SECRET_ACCESS_KEY"),
    ("bedrock", "AWS_SESSION_TOKEN"),
    ("Bedrock", "AWS_BEARER_TOKEN_BEDROCK"),
    ("google", "GOOGLE_API_KEY"),
    ("google", "GEMINI_API_KEY"),
    ("azure", "AZURE_OPENAI_API_KEY"),
    ("azure", "AZURE_OPENAI_AD_TOKEN"),
    ("azure-responses", "AZURE_CLIENT_SECRET"),
]


def ways_to_pass(variable):
    return [
        {"commands": {"ops": {"argv": ["true"], "description": "Does it.", "env": [variable]}}},
        {"mcp": {"ops": {"command": ["true"], "env": [variable]}}},
        {"mcp": {"ops": {"url": "http://127.0.0.1/mcp", "headers": {"Authorization": f"Bearer ${{{variable}}}"}}}},
    ]


@pytest.mark.parametrize("variable", [variable for _, variable in SECRETS])
def test_a_clouds_secret_is_masked_whichever_model_is_named(monkeypatch, variable):
    monkeypatch.setenv(variable, "marmalade-on-toast")
    assert "marmalade-on-toast" in secret_values(Settings())


@pytest.mark.parametrize(("prefix", "variable"), [*SECRETS, ("google-cloud", "GOOGLE_APPLICATION_CREDENTIALS")])
def test_a_tool_may_have_a_clouds_secret_only_if_it_is_not_the_models(prefix, variable):
    for tools in ways_to_pass(variable):
        with pytest.raises(ValidationError, match=f"ops.*the model can sign in with {variable}"):
            Settings.model_validate({"model": {"name": f"{prefix}:x"}, "tools": tools})
        for model in ({"name": "anthropic:x"}, {"name": f"{prefix}:x", "base_url": "http://127.0.0.1/v1"}):
            assert Settings.model_validate({"model": model, "tools": tools}).tools.names == {"ops"}


def test_git_gets_no_models_key_but_keeps_what_its_credential_helper_may_need(tmp_path, monkeypatch):
    for variable in ("GEMINI_API_KEY", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(variable, "marmalade-on-toast")

    seen = Git(tmp_path, "", tmp_path, ()).text("-c", "alias.env=!env", "env")

    assert "AWS_SECRET_ACCESS_KEY=" in seen and "GEMINI_API_KEY=" not in seen


def test_every_prefix_has_its_credentials_listed():
    unlisted = {prefix for prefix in PROVIDERS if not credentials_of(f"{prefix}:x", None)}
    assert unlisted == {"anthropic", "openai"}  # whose keys no tool ever gets
