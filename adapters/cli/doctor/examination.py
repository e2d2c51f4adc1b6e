"""Runs every check, side by side, and keeps secrets out of what they say."""

import asyncio
from dataclasses import replace

from adapters.cli.doctor.disk import check_folders, check_skills
from adapters.cli.doctor.finding import Diagnosis
from adapters.cli.doctor.git import check_git
from adapters.cli.doctor.rights import check_rights
from adapters.cli.doctor.search import check_search
from adapters.cli.doctor.services import check_database, check_model, check_tools
from adapters.cli.doctor.slack import check_slack
from adapters.server.logs import MASK
from app.settings import Secrets, Settings, secret_values


async def examine(settings: Settings) -> list[Diagnosis]:
    secrets = secret_values(settings)
    found = await asyncio.gather(
        check_slack(settings, Secrets.from_environment()),
        asyncio.to_thread(check_rights, settings),
        check_model(settings),
        asyncio.to_thread(check_folders, settings),
        asyncio.to_thread(check_database, settings),
        asyncio.to_thread(check_skills, settings),
        asyncio.to_thread(check_git, settings),
        asyncio.to_thread(check_search, settings),
        check_tools(settings, secrets),
    )
    return [replace(each, message=_masked(each.message, secrets)) for findings in found for each in findings]


def _masked(text: str, secrets: tuple[str, ...]) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    return text
