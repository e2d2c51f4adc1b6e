"""`doctor` fails a Slack app that the bot cannot fully work with."""

import pytest

from adapters.cli.doctor.slack import check_slack
from adapters.sandbox import Sandbox
from adapters.slack.manifest import BOT_SCOPES
from app.settings import Secrets, Settings


async def errors(slack):
    settings = Settings.model_validate({"slack": {"api_url": slack.api_url}})
    findings = await check_slack(settings, Secrets(slack.api.bot_token, slack.app_token), {})
    return [finding.message for finding in findings if finding.level == "error"]


@pytest.mark.parametrize("prefix", ["xoxe.xoxb-1-", "xoxe-1-"])
async def test_a_rotating_token_fails_though_slack_takes_it_today(prefix):
    async with Sandbox() as slack:
        slack.api.bot_token = prefix + "0f" * 16
        [error] = await errors(slack)
    assert "rotating token" in error


async def test_the_scope_for_reactions_is_needed_like_any_other():
    async with Sandbox(scopes=[scope for scope in BOT_SCOPES if scope != "reactions:write"]) as slack:
        [error] = await errors(slack)
    assert "lacks reactions:write" in error
