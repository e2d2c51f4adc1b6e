"""Serves the sandbox and the bot on one port. The bot reaches the sandbox as it would reach Slack, over sockets."""

import asyncio
from functools import partial
from pathlib import Path

from adapters.cli.dev import examples, tour
from adapters.cli.dev.panel import Panel
from adapters.cli.output import say
from adapters.sandbox import ONCALL, TEAM, PageOptions, Sandbox
from adapters.server.bot import Bot
from adapters.server.process import listen, opened, serve
from adapters.slack.manifest import BOT_SCOPES, SAVE_THREAD
from app.settings import Secrets, Settings
from app.settings.sections import DEFAULT_SEARCH_MODEL, SearchSettings
from app.settings.values import local_origin
from skills_store.scopes import skills_root


def run_sandboxed(given: Settings, data_dir: Path) -> None:
    with listen(given) as listener:
        origin = local_origin(*listener.getsockname()[:2])
        settings = _settings(given, data_dir, origin)
        with opened(settings) as database:

            async def main() -> None:
                panel = Panel(skills_root(data_dir))
                page = PageOptions(
                    shortcuts=[(SAVE_THREAD, "Save as a skill")],
                    examples=examples.TO_TRY,
                    has_model=settings.model.name is not None,
                    model_hint=examples.MODEL_HINT,
                    guide=partial(tour.next_stop, database),
                    panel=lambda channel, user: panel.show(bot.resolver, channel, user),
                )
                sandbox = Sandbox(scopes=BOT_SCOPES, state_file=data_dir / "sandbox.jsonl", page=page)
                sandbox.origin = origin
                await examples.add_people_and_channels(sandbox)
                bot: Bot = Bot(settings, Secrets(sandbox.bot_token, sandbox.app_token), database, panel.note)
                await database.run(examples.add_skills, bot.ledger, bot.writer)
                await serve(bot, sandbox.web_app(), listener, lambda: say(f"Skillbook is running. Open {origin}/"))

            asyncio.run(main())


def _settings(given: Settings, data_dir: Path, origin: str) -> Settings:
    """The sandbox's settings. Only four tables are the user's, so real Slack, data and tools are out of reach."""
    commands, scope = examples.commands(data_dir), f"channel/{TEAM}/{ONCALL}"
    oncall = {"alerts": examples.ALERTS_SETTINGS, "tools": list(commands)}
    own = Settings.model_validate(
        {
            "data_dir": data_dir,
            "slack": {
                "api_url": f"{origin}/slack/api/",
                "approvers": {"users": examples.APPROVERS},
                "admins": {"users": [examples.ADMIN]},
                "allow": {"guests": True},
            },
            "skills": {"enabled": True},
            "tools": {"commands": commands},
            "channels": {
                ONCALL: oncall,
                examples.ALERTS: oncall | {"also_read": [scope]},
                "inc-*": {"also_read": [scope], "propose_to": scope, "tools": ["health_check"]},
            },
        }
    )
    http = given.http.model_copy(update={"public_url": origin})
    search = given.search if "search" in given.model_fields_set else SearchSettings(model=DEFAULT_SEARCH_MODEL)
    theirs = {"base_dir": given.base_dir, "model": given.model, "search": search, "agent": given.agent, "http": http}
    return own.model_copy(update=theirs)
