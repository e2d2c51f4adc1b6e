"""Secrets, which come from the environment alone."""

import os
import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote

from app.model.providers import MODEL_SECRETS
from app.settings.errors import SettingsError
from app.settings.root import Settings
from app.settings.tools import VARIABLE
from skills_store.guard.variables import secrets_in

_WHERE_TO_FIND = {
    "SLACK_BOT_TOKEN": "the Bot User OAuth Token (xoxb-…) from the Slack app's OAuth & Permissions page",
    "SLACK_APP_TOKEN": "an app-level token (xapp-…) with connections:write from the Slack app's Basic Information page",
    "SLACK_SIGNING_SECRET": "the Signing Secret from the Slack app's Basic Information page",
}

_OTHER_KINDS = {
    "SLACK_BOT_TOKEN": ("xapp-", "xoxp-"),
    "SLACK_APP_TOKEN": ("xoxb-", "xoxp-"),
    "SLACK_SIGNING_SECRET": ("xapp-", "xoxb-", "xoxp-"),
}
_OURS = (*_WHERE_TO_FIND, *MODEL_SECRETS, "SKILLBOOK_TOKEN", "PGPASSWORD")
_SECRET_NAME = re.compile(r"(TOKEN|SECRET|KEY|PASSWORD|PASSWD|PASS)$", re.I)
_URL_PASSWORD = re.compile(r"://[^:/]*:([^/]+)@|[?&](?:password|token|key|api_?key)=([^&]+)", re.I)
_TOKEN_AS_USER = re.compile(r"^https?://([^:/@]{16,})(?::[^/]*)?@")  # as git hosts take one

# A stand-in such as "ollama" or "postgres" is an ordinary word: masking it would mangle answers and refuse runbooks.
_SHORTEST = 8
_WORDS = frozenset({"postgres", "postgresql", "password", "skillbook", "changeme", "minioadmin", "localstack"})


@dataclass(frozen=True, slots=True)
class Secrets:
    bot_token: str = field(default="", repr=False)
    app_token: str = field(default="", repr=False)
    signing_secret: str = field(default="", repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        """Slack's three secrets. Call it after `load_settings`, which brings in `.env`."""
        return cls(*(os.environ.get(name, "").strip() for name in _WHERE_TO_FIND))

    def problems(self, mode: str) -> dict[str, str]:
        """What is wrong with each variable that this Slack mode needs."""
        second = (
            {"SLACK_APP_TOKEN": self.app_token} if mode == "socket" else {"SLACK_SIGNING_SECRET": self.signing_secret}
        )
        found = {}
        for name, value in ({"SLACK_BOT_TOKEN": self.bot_token} | second).items():
            if not value:
                found[name] = "is not set"
            elif value.startswith(_OTHER_KINDS[name]):
                found[name] = "holds another kind of Slack token"
            elif not re.fullmatch(r"[!#-&(-~]+", value):
                found[name] = "holds a space, a quote or another character that Slack never puts in it"
        return found

    def require(self, mode: str) -> Self:
        if problems := self.problems(mode):
            lines = (f"{name} {problem}. {how_to_set(name)}" for name, problem in problems.items())
            raise SettingsError("\n".join(lines))
        return self


def how_to_set(variable: str) -> str:
    return f"Set it, in the environment or in .env, to {_WHERE_TO_FIND[variable]}."


def secret_values(settings: Settings) -> tuple[str, ...]:
    """Every secret that this process holds, longest first, to be masked wherever it turns up."""
    names = set(_OURS)
    urls = [settings.database_url.get_secret_value() if settings.database_url else None, settings.model.base_url]
    for command in settings.tools.commands.values():
        names.update(filter(_SECRET_NAME.search, command.env))
    for server in settings.tools.mcp.values():
        names.update(filter(_SECRET_NAME.search, server.env))
        names.update(name for header in server.headers.values() for name in VARIABLE.findall(header))
        urls.append(server.url)
    values = {os.environ.get(name, "").strip() for name in names}
    # Compose and systemd hand `.env` over as the environment.
    for name, value in (*settings.dotenv.items(), *os.environ.items()):
        values.update(secrets_in(name, value))
        urls += [value] * ("://" in value)
    for remote in settings.git.values():
        urls.append(address := remote.url.get_secret_value())
        values.update(_TOKEN_AS_USER.findall(address))
    for url in filter(None, urls):
        for password in map("".join, _URL_PASSWORD.findall(url)):
            values |= {url, password, unquote(password)}
    telling = (value for value in values if len(value) >= _SHORTEST and value.lower() not in _WORDS)
    return tuple(sorted(telling, key=lambda value: (-len(value), value)))
