import json

import jsonschema
import pytest

from adapters.slack.manifest import BOT_SCOPES, manifest
from app.settings import Settings, SettingsError
from tests.support.paths import ROOT, SHARED

SLACK = SHARED / "slack"
HTTP = {"slack": {"mode": "http", "command": "/runbook"}, "http": {"public_url": "https://bot.example.com/"}}

needs_slacks_files = pytest.mark.skipif(not SLACK.is_dir(), reason="Slack's schema is not in ../shared")


@needs_slacks_files
@pytest.mark.parametrize("settings", [{}, HTTP])
def test_the_manifest_is_valid_by_slacks_schema(settings):
    schema = json.loads((SLACK / "manifest" / "manifest.schema.1.0.0.json").read_text())
    jsonschema.validate(manifest(Settings.model_validate(settings)), schema)


@needs_slacks_files
def test_the_scopes_cover_every_method_that_the_bot_calls():
    source = "".join(path.read_text() for path in (ROOT / "adapters" / "slack").rglob("*.py"))
    called = [
        path
        for path in (SLACK / "methods").glob("*.json")
        if f'"{path.stem}"' in source or f".{path.stem.replace('.', '_')}(" in source
    ]
    assert called
    for path in called:
        any_of = (json.loads(path.read_text()).get("scope") or {}).get("bot")
        assert not any_of or set(any_of) & set(BOT_SCOPES), path.stem


def test_over_http_slack_is_told_one_address_for_everything():
    app = manifest(Settings.model_validate(HTTP))
    [command] = app["features"]["slash_commands"]
    urls = {
        command["url"],
        *(app["settings"][part]["request_url"] for part in ("event_subscriptions", "interactivity")),
    }
    assert urls == {"https://bot.example.com/slack/events"}
    assert (command["command"], app["settings"]["socket_mode_enabled"]) == ("/runbook", False)


def test_socket_mode_needs_no_address():
    app = manifest(Settings())
    assert app["settings"]["socket_mode_enabled"]
    assert 'url"' not in json.dumps(app)


def test_http_mode_without_an_address_names_the_setting():
    with pytest.raises(SettingsError, match=r"http\.public_url"):
        manifest(Settings.model_validate({"slack": {"mode": "http"}}))
