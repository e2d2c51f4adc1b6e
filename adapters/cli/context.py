"""What a command works with: the settings, the bot's own storage and, where it has a token, Slack."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from adapters.cli.output import BAD_USAGE, exit_on, fail
from skills_store.problems import UnusableError
from skills_store.scopes import Scope, ScopeLevel

if TYPE_CHECKING:
    from adapters.slack.web_api import WebApi
    from app.settings import Settings
    from app.skills.ledger import Ledger
    from app.skills.library import Library
    from app.skills.writer import SkillWriter
    from state.db.database import Database

T = TypeVar("T")

SCOPE_HELP = "A channel's id or '#name', user/TEAM/USER, adapter/slack or agent."
ScopeOption = Annotated[str, typer.Option("--scope", metavar="SCOPE", help=SCOPE_HELP)]

_SLACK_WAIT_S = 5.0


def settings_from(context: typer.Context) -> "Settings":
    from app.settings import SettingsError, load_settings

    with exit_on(bad_usage=(SettingsError,)):
        return load_settings(context.obj)


@dataclass(frozen=True, slots=True)
class Storage:
    """The database, ledger and writer that the bot uses too."""

    settings: "Settings"
    database: "Database"
    ledger: "Ledger"
    writer: "SkillWriter"

    def library(self) -> "Library":
        from app.skills.library import Library
        from skills_store.disk.folder import SkillFolder

        bundled = SkillFolder(self.settings.agent.dir / "skills")
        return Library(self.database, self.ledger, bundled, self.settings.git)

    def scope(self, text: str) -> Scope:
        """The scope that the operator means. Exits as bad usage if there is none."""
        from app.chat.aliases import Aliases
        from app.settings.values import is_id
        from state.records import channels

        aliases = Aliases()
        with self.database.transaction(writes=False) as connection:
            names, teams = channels.names(connection), channels.teams(connection)
            aliases.load(connection)
        try:
            if (text := text.strip()).startswith("#"):
                scope = self._of_channel(self._id_of(text[1:], names), teams)
            else:
                scope = self._of_channel(text.upper(), teams) if is_id(text, "CGD") else Scope.parse(text)
        except ValueError:
            advice = "Put '#name' in quotes. `skillbook skills scopes` lists them."
            fail(f"That is not a scope. Give a{SCOPE_HELP[1:]} {advice}", BAD_USAGE)
        return aliases.scope(scope)

    def _id_of(self, name: str, names: Mapping[str, str]) -> str:
        from skills_store.names import nearest

        if self.settings.skill_scope is not ScopeLevel.CHANNEL:
            level = self.settings.skill_scope
            fail(f"Skills are scoped by {level} here, so #{name} has none of its own. Spell the scope out.", BAD_USAGE)
        ids = sorted(channel for channel, seen in names.items() if seen.casefold() == name.casefold())
        if not ids:
            close = "".join(f" Did you mean '#{each}'?" for each in nearest(name, names.values())[:1])
            fail(f"The bot has not seen #{name}.{close} Mention it there once, or use its id.", BAD_USAGE)
        if len(ids) > 1:
            fail(f"Several channels have been called #{name}: {', '.join(ids)}. Use one of these ids.", BAD_USAGE)
        return ids[0]

    def _of_channel(self, channel: str, teams: Mapping[str, str]) -> Scope:
        if channel in teams:
            return Scope.channel(teams[channel], channel)
        known = [scope for scope in self.ledger.scopes() if scope.id]
        found = {scope.key.split("/")[1] for scope in [scope for scope in known if scope.id == channel] or known}
        found = found or set(teams.values())
        if len(found) == 1:
            return Scope.channel(found.pop(), channel)
        if not (bot := _ask_slack(self.settings, lambda api: api.call("auth.test"))):
            fail(
                f"The workspace of {channel} is not known. Set SLACK_BOT_TOKEN, or mention the bot there once, "
                f"or use channel/TEAM/{channel}, with its id for TEAM.",
                BAD_USAGE,
            )
        return Scope.channel(bot["team_id"], channel)


@contextmanager
def open_storage(context: typer.Context, *, needs_files: bool = True, creates: bool = True) -> Iterator[Storage]:
    """The bot's storage. A failure of the database or the disk, here or in the block, ends the command."""
    from adapters.server.logs import configure_logs
    from app.settings import secret_values
    from app.skills.ledger import Ledger
    from app.skills.volume import WHERE, holds_data
    from app.skills.writer import SkillWriter
    from state.db.database import Database
    from state.errors import DatabaseError

    settings = settings_from(context)
    secrets = secret_values(settings)
    configure_logs(secrets, quiet=True)
    try:
        if not (creates or settings.database_url or holds_data(settings.data_dir)):
            fail(f"{settings.data_dir} has no database and no skills. {WHERE}")
        with closing(Database.open(settings.database_url, settings.data_dir)) as database:
            ledger = Ledger(database, settings.data_dir)
            if needs_files:
                ledger.volume.outages()  # raises for the whole folder; one scope's stops only a command that needs it
                ledger.recover()
            yield Storage(settings, database, ledger, SkillWriter(database, ledger, settings.skills, secrets))
    except (DatabaseError, UnusableError) as error:
        fail(str(error))
    except BrokenPipeError:
        raise  # as under `| head`, which Typer ends quietly
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")


def name_of_user(settings: "Settings", user: str) -> str | None:
    """The person's name in Slack, or None if Slack cannot be asked."""
    from adapters.slack.directory import SlackDirectory

    actor = _ask_slack(settings, lambda api: SlackDirectory(api).actor(user))
    return actor.name if actor else None


def _ask_slack(settings: "Settings", question: Callable[["WebApi"], Awaitable[T]]) -> T | None:
    import asyncio

    from adapters.slack.web_api import WebApi
    from app.chat.vocabulary import ChatError
    from app.settings import Secrets
    from app.work.metrics import Metrics

    async def ask(token: str) -> T | None:
        api = WebApi(settings.slack.api_url, token, Metrics())
        async with api.session:
            with suppress(ChatError, TimeoutError):
                return await asyncio.wait_for(question(api), _SLACK_WAIT_S)
        return None

    token = Secrets.from_environment().bot_token
    return asyncio.run(ask(token)) if token else None
