"""What the table of providers promises for each of them."""

import subprocess
import sys

import pytest

from app.model import ModelSetupError
from app.model.model import Model
from app.model.providers import DOTENV, MODEL_SECRETS, PROVIDERS
from app.settings import Settings, secret_values
from tests.support.paths import ROOT


def test_reading_the_settings_imports_no_sdk_and_not_the_model():
    code = "import sys, app.settings; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT).stdout.split()

    assert "app.model.providers.bedrock" in loaded
    assert not {"pydantic_ai", "httpx2", "anthropic", "openai", "botocore", "google", "azure"} & set(loaded)
    assert "app.model.model" not in loaded


@pytest.mark.parametrize("variable", sorted(MODEL_SECRETS))
def test_each_declared_secret_is_masked(monkeypatch, variable):
    monkeypatch.setenv(variable, "marmalade-on-toast")
    assert "marmalade-on-toast" in secret_values(Settings())


@pytest.mark.parametrize("prefix", PROVIDERS)
def test_each_provider_is_in_the_manual_and_in_the_advice_for_a_wrong_name(prefix):
    with pytest.raises(ModelSetupError) as raised:
        Model("nobody:chat", base_url=None, timeout_s=1)

    assert f" {prefix}:<" in raised.value.problem and "model.base_url" in raised.value.fix
    assert f"`{prefix}:" in (ROOT / "docs/models.md").read_text()


def test_the_lines_for_dotenv_name_each_variable_once_and_set_none():
    lines = [line for line in DOTENV.splitlines() if line and not line.startswith("#")]

    assert "MODEL_API_KEY=" in lines
    assert all(line.endswith("=") for line in lines) and len(set(lines)) == len(lines)
