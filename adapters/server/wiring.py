"""The bot, put together. This is the one place that knows all of its parts; each feature's builder knows its own."""

from typing import NamedTuple

from aiohttp import web

from adapters.api import proposals as proposals_api
from adapters.api import skills as skills_api
from adapters.api.gate import Gate
from adapters.slack.activity import Activity
from adapters.slack.background import Background
from adapters.slack.chat import SlackChat
from adapters.slack.directory import SlackDirectory
from adapters.slack.events import Events
from adapters.slack.gateway import Gateway
from adapters.slack.interactions import Interactions
from adapters.slack.web_api import WebApi
from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.alerts import feature as alerts_feature
from app.chat.aliases import Aliases
from app.dispatch import Dispatch
from app.feature import Periodic
from app.git import feature as git_feature
from app.git.clock import GitClock
from app.health import feature as health_feature
from app.home import feature as home_feature
from app.home.tab import Home
from app.model import Model
from app.review import feature as review_feature
from app.schedule import housekeeping
from app.screens import feature as screens_feature
from app.screens.commands import Commands
from app.settings import Secrets, Settings, secret_values
from app.settings.errors import SettingsError
from app.setup import feature as setup_feature
from app.skills.indexer import Indexer
from app.skills.ledger import Ledger
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from app.skills.writer import SkillWriter
from app.terminal import feature as terminal_feature
from app.tools.private import private_paths
from app.tools.toolbox import Toolbox
from app.turn import feature as turn_feature
from app.turn.asker import OnCatalog
from app.work.intake import Intake
from app.work.metrics import Metrics
from app.work.outbox import Outbox
from app.work.worker import Worker
from skills_store.disk.folder import SkillFolder
from skills_store.format.document import decode
from skills_store.problems import UnusableError
from state.db.database import Database
from state.queue.local import Queue


class Parts(NamedTuple):
    """What the bot has to start, serve or stop."""

    api: WebApi
    background: Background
    gateway: Gateway
    api_routes: list[web.RouteDef]
    aliases: Aliases
    worker: Worker
    metrics: Metrics
    model: Model | None
    toolbox: Toolbox
    ledger: Ledger
    library: Library
    indexer: Indexer
    writer: SkillWriter
    git: GitClock
    home: Home
    periodic: list[Periodic]


def wire(*, settings: Settings, keys: Secrets, database: Database, queue: Queue, on_catalog: OnCatalog | None) -> Parts:
    secrets, metrics, chosen = secret_values(settings), Metrics(), settings.model
    model = (
        Model(chosen.name, base_url=chosen.base_url, timeout_s=chosen.timeout_s, secrets=secrets)
        if chosen.name
        else None
    )
    toolbox = Toolbox(settings.tools, base_dir=settings.base_dir, secrets=secrets, private=private_paths(settings))

    api, background = WebApi(settings.slack.api_url, keys.bot_token, metrics), Background()
    directory = SlackDirectory(api)
    chat = SlackChat(api, directory, Activity(api, background))
    aliases = Aliases(lambda: directory.team)
    permissions = Permissions(settings=settings, directory=directory, aliases=aliases)
    resolver = AccessResolver(
        settings=settings, directory=directory, permissions=permissions, aliases=aliases, database=database
    )
    intake = Intake(database=database, queue=queue, aliases=aliases)
    outbox = Outbox(chat=chat, database=database, aliases=aliases, recheck_s=settings.limits.takeover_s)

    ledger = Ledger(database=database, data_dir=settings.data_dir)
    bundled = SkillFolder(settings.agent.dir / "skills")
    library = Library(database=database, ledger=ledger, bundled=bundled, remotes=list(settings.git))
    indexer = Indexer(settings, database, ledger, library)
    writer = SkillWriter(database, ledger, settings.skills, secrets)
    policy = ChangePolicy(settings.skills, database, permissions, library, writer, metrics.changes, settings.git)

    async def redraw_home(user: str) -> None:
        await home.show(user, page=None)  # Home is made later, from the parts that call this

    review = review_feature.build(
        database=database,
        directory=directory,
        aliases=aliases,
        permissions=permissions,
        resolver=resolver,
        intake=intake,
        outbox=outbox,
        ledger=ledger,
        writer=writer,
        policy=policy,
        secrets=secrets,
        redraw_home=redraw_home,
    )
    screens = screens_feature.build(
        database=database,
        directory=directory,
        permissions=permissions,
        resolver=resolver,
        library=library,
        policy=policy,
        secrets=secrets,
        reviews=review.reviews,
        proposals=review.proposals,
        requests=review.requests,
    )
    health, health_pages = health_feature.build(
        settings=settings,
        database=database,
        chat=chat,
        directory=directory,
        aliases=aliases,
        permissions=permissions,
        resolver=resolver,
        intake=intake,
        outbox=outbox,
        library=library,
        policy=policy,
        secrets=secrets,
        reviews=review.reviews,
        audience=review.audience,
        editor=screens.editor,
        forms=screens.forms,
    )
    home_tab, home = home_feature.build(
        settings=settings,
        database=database,
        chat=chat,
        directory=directory,
        permissions=permissions,
        resolver=resolver,
        library=library,
        proposal_pages=screens.proposal_pages,
        health_pages=health_pages,
    )
    git, git_clock = git_feature.build(
        settings=settings,
        database=database,
        directory=directory,
        aliases=aliases,
        permissions=permissions,
        resolver=resolver,
        outbox=outbox,
        ledger=ledger,
        writer=writer,
        policy=policy,
        secrets=secrets,
        reviews=review.reviews,
        audience=review.audience,
    )
    terminal = terminal_feature.build(
        settings=settings,
        database=database,
        aliases=aliases,
        permissions=permissions,
        resolver=resolver,
        intake=intake,
        outbox=outbox,
        library=library,
        policy=policy,
        proposals=review.proposals,
    )
    setup, invitations = setup_feature.build(settings=settings, resolver=resolver, intake=intake, outbox=outbox)
    alerts, alert_cards = alerts_feature.build(
        database=database,
        chat=chat,
        aliases=aliases,
        permissions=permissions,
        resolver=resolver,
        intake=intake,
        outbox=outbox,
        library=library,
        secrets=secrets,
        counter=metrics.alerts,
        has_model=bool(model),
    )
    turn = turn_feature.build(
        settings=settings,
        database=database,
        chat=chat,
        directory=directory,
        aliases=aliases,
        permissions=permissions,
        resolver=resolver,
        intake=intake,
        outbox=outbox,
        library=library,
        policy=policy,
        secrets=secrets,
        reviews=review.reviews,
        proposals=review.proposals,
        previews=review.previews,
        calls=review.calls,
        draft_forms=screens.draft_forms,
        toolbox=toolbox,
        model=model,
        instructions=_instructions(settings),
        alert=alert_cards.store,
        on_catalog=on_catalog,
    )

    # In the order of their verbs in the help.
    features = [screens.feature, review.feature, health, terminal.feature, alerts, turn.feature, git, home_tab, setup]
    dispatch = Dispatch(features, resolver=resolver, erased=turn.turns.erased)
    verbs = [verb for each in features for verb in each.verbs]
    commands = Commands(verbs, name=settings.slack.command, permissions=permissions, resolver=resolver)
    events = Events(
        api=api,
        directory=directory,
        intake=intake,
        messages=turn.messages,
        invitations=invitations,
        home=home,
        background=background,
    )
    interactions = Interactions(
        api=api, chat=chat, dispatch=dispatch, commands=commands, shortcut=turn.shortcut, background=background
    )
    gateway = Gateway(api, events, interactions, keys, socket=settings.slack.mode == "socket")
    gate = Gate(terminal.tokens)
    api_routes = [
        *skills_api.routes(gate, terminal.tokens),
        *proposals_api.routes(gate, terminal.edits, terminal.proposals),
    ]
    worker = Worker(database=database, aliases=aliases, metrics=metrics, perform=dispatch.perform)
    periodic = housekeeping(
        database=database, ledger=ledger, intake=intake, outbox=outbox, library=library, indexer=indexer
    )
    periodic += [step for each in features for step in each.periodic]
    return Parts(
        api,
        background,
        gateway,
        api_routes,
        aliases,
        worker,
        metrics,
        model,
        toolbox,
        ledger,
        library,
        indexer,
        writer,
        git_clock,
        home,
        periodic,
    )


def _instructions(settings: Settings) -> str:
    path = settings.agent.dir / "instructions.md"
    try:
        return decode(path.read_bytes()).strip() if path.exists() else ""
    except (OSError, UnusableError) as error:
        raise SettingsError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from error
