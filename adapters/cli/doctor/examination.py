"""Runs the checks, and keeps secrets out of what they say."""

import asyncio
from contextlib import closing, nullcontext
from dataclasses import replace

from adapters.cli.doctor.channels import Channels, check_channels, read_channels
from adapters.cli.doctor.database import check_storage, open_database
from adapters.cli.doctor.diagnosis import Diagnosis
from adapters.cli.doctor.disk import check_folders, check_skills
from adapters.cli.doctor.git import check_git
from adapters.cli.doctor.remotes import check_remotes
from adapters.cli.doctor.rights import check_rights
from adapters.cli.doctor.search import check_search
from adapters.cli.doctor.services import check_model, check_tools
from adapters.cli.doctor.slack import check_slack
from adapters.server.logs import without_secrets
from app.settings import Secrets, Settings, secret_values
from state.db.database import Database


async def examine(settings: Settings) -> list[Diagnosis]:
    secrets = secret_values(settings)
    database, opening = await asyncio.to_thread(open_database, settings)
    with closing(database) if database else nullcontext():
        channels = await asyncio.to_thread(read_channels, settings, database)
        slack, model, data, remotes, tools = await asyncio.gather(
            check_slack(settings, Secrets.from_environment(), channels),
            check_model(settings),
            asyncio.to_thread(_check_data, settings, database, opening, channels),
            check_remotes(settings, secrets),
            check_tools(settings, secrets, channels),
        )
    rights = check_rights(settings, channels)
    findings = (*check_channels(settings, channels), *slack, rights, *model, *data, *remotes, *tools)
    return [replace(each, message=without_secrets(each.message, secrets)) for each in findings]


def _check_data(
    settings: Settings, database: Database | None, opening: Diagnosis, channels: Channels
) -> list[Diagnosis]:
    folders = check_folders(settings)
    listings, skills = check_skills(settings, channels)
    storage = check_storage(settings, database) if database else []
    git = check_git(settings, database) if database else []
    return [*folders, *storage, opening, *skills, *git, check_search(settings, database, listings)]
