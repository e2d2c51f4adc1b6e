import os

import pytest

from app.settings import Secrets, Settings, SettingsError, WritePolicy, secret_values

BOT_TOKEN = "xox" + "b-1-abcdefgh"
APP_TOKEN = "xap" + "p-1-abcdefgh"


def test_the_environment_beats_dotenv_which_beats_the_file(load):
    settings = load(
        "[limits]\nslots = 1\ndaily_tokens = 1\ntakeover_s = 1",
        "SKILLBOOK_LIMITS__SLOTS=2\nSKILLBOOK_LIMITS__DAILY_TOKENS=2",
        SKILLBOOK_LIMITS__SLOTS="3",
    )
    assert (settings.limits.slots, settings.limits.daily_tokens, settings.limits.takeover_s) == (3, 2, 1)


def test_a_variable_changes_one_key_however_the_file_spells_it(load):
    settings = load(
        "skills.writePolicy = 'auto'\n[channels.c1]\nskills = ['a']\n[slack.allow]\nguests = true",
        SKILLBOOK_SKILLS__WRITE_POLICY="off",
        SKILLBOOK_CHANNELS__C1__APPROVERS__USERS="u1, u2",
        SKILLBOOK_CHANNELS__COPS__SKILLS="[]",
        SKILLBOOK_SLACK__ALLOW='{"dms": false}',
    )
    assert settings.skills.write_policy is WritePolicy.OFF
    assert (settings.channel("C1").skills, settings.channel("C1").approvers.users) == (("a",), ("U1", "U2"))
    assert settings.channel("COPS").skills == ()
    assert (settings.slack.allow.guests, settings.slack.allow.dms) == (True, False)


def test_an_empty_variable_as_compose_passes_it_changes_nothing(load):
    settings = load(
        "slack.allow.users = ['U1']",
        f"SLACK_BOT_TOKEN={BOT_TOKEN}",
        SKILLBOOK_SLACK__ALLOW__USERS="",
        SLACK_BOT_TOKEN="",
    )
    assert settings.slack.allow.users == ("U1",)
    assert Secrets.from_environment().bot_token == BOT_TOKEN


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("SKILLBOOK_SKILS__ENABLED", "true", "Did you mean skills?"),
        ("SKILLBOOK_HTTP_PORT", "1", "unknown key"),
        ("SKILLBOOK_PORT", "8080", "Did you mean http.port?"),
        ("SKILLBOOK_HTTP__PORT", "eighty", "http.port: must be a whole number"),
        ("SKILLBOOK_SLACK__ALLOW__USERS", "[U1]", "is not valid JSON"),
        ("SKILLBOOK_SLACK__ALLOW__USERS", ",", "names nothing"),
        ("SKILLBOOK_BASE_DIR", "/", "unknown key"),
    ],
)
def test_a_bad_variable_is_named(refusal, name, value, message):
    said = refusal(**{name: value})
    assert said.startswith(f"{name}: ")
    assert message in said


def test_the_clients_variables_and_those_of_kubernetes_are_not_settings(load):
    assert Settings() == load(
        SKILLBOOK_URL="http://127.0.0.1:1",
        SKILLBOOK_TOKEN="t",
        SKILLBOOK_SERVICE_HOST="10.0.0.1",
        SKILLBOOK_SERVICE_PORT_HTTP="3000",
        SKILLBOOK_PORT="tcp://10.0.0.1:3000",
        SKILLBOOK_DB_PORT_5432_TCP_ADDR="10.0.0.2",
    )


def test_settings_made_in_code_ignore_the_environment(load):
    load(SKILLBOOK_HTTP__PORT="1")
    assert Settings.model_validate({}).http.port == 3000


def test_dotenv_supplies_secrets_as_people_write_them(load):
    text = f'export SLACK_BOT_TOKEN="{BOT_TOKEN}"  # prod\r\n\r\nSLACK_APP_TOKEN = {APP_TOKEN} \r\nOPENAI_API_KEY=file'
    load(dotenv=text.encode("utf-8-sig"), OPENAI_API_KEY="shell")
    secrets = Secrets.from_environment().require("socket")
    assert (secrets.bot_token, secrets.app_token, os.environ["OPENAI_API_KEY"]) == (BOT_TOKEN, APP_TOKEN, "shell")
    assert "abcdefgh" not in repr(secrets)


@pytest.mark.parametrize("line", ["SLACK_BOT_TOKEN: {}", 'SLACK_BOT_TOKEN="{}', "SLACK_BOT_TOKEN:{}", "set A={}"])
def test_a_line_of_dotenv_that_cannot_be_read_is_reported_by_number(refusal, line):
    said = refusal(dotenv=f"A=1\n\n{line.format(BOT_TOKEN)}\n")
    assert ".env, line 3" in said
    assert BOT_TOKEN not in said


def test_a_virtual_environment_called_dotenv_is_passed_over(load, tmp_path):
    (tmp_path / ".env").mkdir()
    assert load() == Settings()


@pytest.mark.parametrize(
    ("secrets", "mode", "message"),
    [
        (Secrets(BOT_TOKEN), "socket", "SLACK_APP_TOKEN is not set"),
        (Secrets(BOT_TOKEN, APP_TOKEN), "http", "SLACK_SIGNING_SECRET is not set"),
        (Secrets(APP_TOKEN, BOT_TOKEN), "socket", "SLACK_BOT_TOKEN holds another kind"),
        (Secrets(f"“{BOT_TOKEN}”", APP_TOKEN), "socket", "SLACK_BOT_TOKEN holds a space, a quote"),
    ],
)
def test_a_missing_or_mixed_up_token_is_named(secrets, mode, message):
    with pytest.raises(SettingsError, match=message) as raised:
        secrets.require(mode)
    assert "abcdefgh" not in str(raised.value)


def test_every_secret_that_we_hold_is_known_for_masking(load):
    settings = load(
        """
        tools.mcp.wiki = { url = "http://127.0.0.1:1", headers = { Authorization = "Bearer ${WIKI}" } }
        tools.commands.pods = { description = "Pods", argv = ["true"], env = ["KUBECONFIG", "KUBE_TOKEN"] }
        """,
        f"SLACK_BOT_TOKEN={BOT_TOKEN}\nWIKI=wiki-value\nKUBE_TOKEN=kube-value\nKUBECONFIG=/etc/kube/config",
        SKILLBOOK_DATABASE_URL=(url := "postgresql://bot:" + "long%40word@db/bot"),
    )
    assert set(secret_values(settings)) == {BOT_TOKEN, "wiki-value", "kube-value", url, "long%40word", "long@word"}
    assert "word" not in repr(settings.database_url)


def test_a_stand_in_password_is_not_masked_out_of_ordinary_text(load):
    url = "postgresql://postgres:" + "postgres@db/bot"
    assert secret_values(load(OPENAI_API_KEY="ollama", SKILLBOOK_DATABASE_URL=url)) == (url,)
