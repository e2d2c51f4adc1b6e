"""The Slack app: its tokens and scopes, and every id that the settings name."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from urllib.parse import urlsplit

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient

from adapters.cli.doctor.alerts import check_alerts
from adapters.cli.doctor.channels import Channels
from adapters.cli.doctor.diagnosis import Diagnosis, error, ok, warning
from adapters.slack.directory import role_of
from adapters.slack.manifest import BOT_SCOPES, PURPOSES, manifest
from adapters.slack.web_api import Identity, WebApi
from app.chat.vocabulary import Role
from app.settings import Secrets, Settings, SettingsError
from app.settings.secrets import how_to_set
from app.settings.sections import ChannelSettings, SlackSettings
from app.work.metrics import Metrics
from skills_store.phrases import counted

_LONGEST_WAIT_S = 10
_ROTATING = ("xoxe.", "xoxe-")  # how a rotating token and its refresh token start
_NO_ANSWER = (aiohttp.ClientError, TimeoutError, SlackClientError)
_PASSING = ("ratelimited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")
_NEVER_APPROVE = {Role.BOT: "a bot", Role.GUEST: "a guest", Role.EXTERNAL: "from another organisation"}
_REINSTALL = "Paste `skillbook manifest` into the app's App Manifest page, then reinstall the app."
_FIXES = {
    "missing_scope": _REINSTALL,
    "plan_upgrade_required": "User groups need a paid Slack plan. List the people under `users` instead.",
    "channel_not_found": "If it is private, invite the bot. Otherwise correct the id in the settings.",
}

Check = Callable[[str], Awaitable[Diagnosis | None]]


async def check_slack(settings: Settings, secrets: Secrets, channels: Channels) -> list[Diagnosis]:
    unusable = secrets.problems(settings.slack.mode)
    findings = [error("tokens", f"{name} {problem}.", how_to_set(name)) for name, problem in unusable.items()]
    if secrets.bot_token.startswith(_ROTATING):
        problem = "SLACK_BOT_TOKEN is a rotating token, which expires within 12 hours. The bot never refreshes it."
        fix = "Slack cannot turn rotation off, so make a new app from `skillbook manifest`, and use its tokens."
        findings.append(error("tokens", problem, fix))
    if settings.slack.mode == "http":
        findings += _http_mode(settings)
    # The bot's own client, so that proxies and timeouts are as they will be.
    api = WebApi(settings.slack.api_url, secrets.bot_token, Metrics())
    async with api.session:
        try:
            if settings.slack.mode == "socket" and "SLACK_APP_TOKEN" not in unusable:
                findings.append(await _app_token(api.client, secrets.app_token))
            if "SLACK_BOT_TOKEN" not in unusable:
                findings += await _workspace(api.client, settings, channels)
        except _NO_ANSWER as failure:
            host = urlsplit(settings.slack.api_url).hostname
            cause = _code(failure) if isinstance(failure, SlackApiError) else type(failure).__name__
            fix = "Check the network, any HTTPS_PROXY, and slack.api_url; then try again."
            findings.append(error("slack", f"Slack's API at {host} did not answer as it should ({cause}).", fix))
    return findings


def _http_mode(settings: Settings) -> list[Diagnosis]:
    try:
        url = manifest(settings)["settings"]["interactivity"]["request_url"]
    except SettingsError:
        return [warning("slack", "http.public_url is not set.", "Set it, so that `skillbook manifest` can name it.")]
    if not url.startswith("https://"):
        return [warning("slack", "Slack calls only https:// addresses.", "Put TLS in front, and set http.public_url.")]
    return [ok("slack", f"Slack is to call {url}. Only such a call can prove the signing secret.")]


async def _app_token(client: AsyncWebClient, token: str) -> Diagnosis:
    try:
        # The address is not connected to: a second socket would take events away from a running bot.
        await client.apps_connections_open(app_token=token)
    except SlackApiError as failure:
        return _refused("SLACK_APP_TOKEN", failure)
    return ok("tokens", "SLACK_APP_TOKEN can open a socket.")


async def _workspace(client: AsyncWebClient, settings: Settings, channels: Channels) -> list[Diagnosis]:
    try:
        bot = await client.auth_test()
    except SlackApiError as failure:
        return [_refused("SLACK_BOT_TOKEN", failure)]
    if not bot.get("bot_id"):
        return [error("tokens", "SLACK_BOT_TOKEN is a person's token, not a bot's.", how_to_set("SLACK_BOT_TOKEN"))]
    me = Identity(user=bot["user_id"], bot=bot["bot_id"], team=bot["team_id"], enterprise=bot.get("enterprise_id"))
    granted = next((value for name, value in bot.headers.items() if name.lower() == "x-oauth-scopes"), None)
    tables: list[SlackSettings | ChannelSettings] = [settings.slack, *(each.in_force for each in channels.values())]
    lists = [people for table in tables for people in (table.approvers, table.admins) if people]
    approvers, allow = [user for people in lists for user in people.users], settings.slack.allow
    groups = [group for people in lists for group in people.groups]
    return [
        ok("tokens", f"SLACK_BOT_TOKEN is @{bot.get('user')} in {bot.get('team')} ({me.team})."),
        *_scopes(granted),
        *await _each("people", "member", (*approvers, *allow.users), partial(_person, client, me, approvers)),
        *await _each("groups", "user group", (*groups, *allow.groups), partial(_group, client)),
        *await _each("channels", "channel", (*allow.channels, *settings.channels), partial(_channel, client)),
        *await check_alerts(client, me, settings, channels),
    ]


async def _each(name: str, noun: str, ids: Iterable[str], check: Check) -> list[Diagnosis]:
    """What is wrong with each of these ids, or else that all were found."""
    unique = list(dict.fromkeys(ids))
    findings: list[Diagnosis] = []
    for place, each in enumerate(unique):
        try:
            finding = await _retried(check, each)
        except SlackApiError as failure:
            if _is_passing(failure):
                message = f"{counted(len(unique) - place, noun)} went unchecked, as Slack is busy ({_code(failure)})."
                return [*findings, warning(name, message, "Run doctor again in a minute.")]
            message = f"Slack will not show the {noun} {each} ({_code(failure)})."
            finding = error(name, message, _FIXES.get(_code(failure), "Correct or remove that id in the settings."))
        findings += [finding] if finding else []
    return findings or ([ok(name, f"Found the {counted(len(unique), noun)} in the settings.")] if unique else [])


async def _retried(check: Check, each: str) -> Diagnosis | None:
    try:
        return await check(each)
    except SlackApiError as failure:
        wait = str(failure.response.headers.get("Retry-After", ""))
        if not wait.isdigit() or int(wait) > _LONGEST_WAIT_S:
            raise
    await asyncio.sleep(int(wait))
    return await check(each)


async def _person(client: AsyncWebClient, me: Identity, approvers: list[str], user: str) -> Diagnosis | None:
    person = (await client.users_info(user=user))["user"]
    kind = "deactivated" if person.get("deleted") else _NEVER_APPROVE.get(role_of(person, me))
    if kind and user in approvers:
        message = f"{user} ({person.get('name')}) is {kind}, and so can never approve."
        return warning("people", message, "Name a full member of this workspace instead.")
    return None


async def _group(client: AsyncWebClient, group: str) -> Diagnosis | None:
    if (await client.usergroups_users_list(usergroup=group))["users"]:
        return None
    return warning("groups", f"The user group {group} is empty or disabled.", "Add people to it in Slack.")


async def _channel(client: AsyncWebClient, channel: str) -> Diagnosis | None:
    facts = (await client.conversations_info(channel=channel))["channel"]
    named = f"#{facts.get('name')} ({channel})"
    if facts.get("is_archived"):
        return warning("channels", f"{named} is archived.", "Take it out of the settings.")
    if facts.get("is_member") is False:
        return warning("channels", f"The bot is not in {named}.", "Invite it with /invite.")
    return None


def _scopes(header: str | None) -> list[Diagnosis]:
    if header is None:
        return [warning("scopes", "Slack did not list the token's scopes.", "Compare them with `skillbook manifest`.")]
    granted = {scope.strip() for scope in header.split(",")}
    if missing := [scope for scope in BOT_SCOPES if scope not in granted]:
        listed = ", ".join(f"{scope} (to {PURPOSES[scope]})" for scope in missing)
        return [error("scopes", f"The bot lacks {listed}.", _REINSTALL)]
    return [ok("scopes", f"The bot has all {len(BOT_SCOPES)} scopes that it needs.")]


def _refused(variable: str, failure: SlackApiError) -> Diagnosis:
    if _is_passing(failure):
        raise failure  # it says nothing about the token
    return error("tokens", f"Slack refused {variable} ({_code(failure)}).", how_to_set(variable))


def _is_passing(failure: SlackApiError) -> bool:
    return _slack_code(failure) in (None, *_PASSING)


def _code(failure: SlackApiError) -> str:
    return _slack_code(failure) or f"HTTP {getattr(failure.response, 'status_code', None) or failure.response.status}"


def _slack_code(failure: SlackApiError) -> str | None:
    """Slack's word for the failure, or None for a body that is not JSON, whose response the SDK leaves raw."""
    body = getattr(failure.response, "data", None)
    return str(body["error"]) if isinstance(body, dict) and body.get("error") else None
