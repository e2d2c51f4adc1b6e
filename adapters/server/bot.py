"""The bot, put together. This is the one place that knows all of its parts."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress

import structlog
from aiohttp import web

from adapters.api import health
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
from app.alerts.handler import Alerts
from app.chat.aliases import Aliases
from app.chat.vocabulary import ChatError
from app.dispatch import Dispatch
from app.git.clock import GitClock
from app.health.report import Health
from app.model import Model, ModelDownError
from app.review.calls import CallHandler
from app.review.complaints import Complaints
from app.review.conflicts import ConflictHandler
from app.review.flags import FlagHandler
from app.review.invitations import Invitations
from app.review.previews import PreviewHandler
from app.review.proposals import ProposalHandler
from app.review.requests import Requests
from app.review.reviews import Reviews
from app.review.sync_notes import SyncNotes
from app.review.terminal import TerminalProposals
from app.schedule import run_housekeeping
from app.screens.alert_setup import AlertSetup
from app.screens.commands import Commands
from app.screens.connect import Connect
from app.screens.digest import Digests
from app.screens.editor import Editor
from app.screens.forms import Forms
from app.screens.health import HealthPages
from app.screens.home import Home
from app.screens.proposals import ProposalPages
from app.screens.skills import SkillPages
from app.settings import Secrets, Settings, SettingsError, secret_values
from app.skills.indexer import Indexer
from app.skills.ledger import Ledger
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from app.skills.writer import SkillWriter
from app.terminal.laptop_edits import LaptopEdits
from app.terminal.tokens import Tokens
from app.tools.private import private_paths
from app.tools.toolbox import Toolbox
from app.turn.attachments import Attachments
from app.turn.delivery import Delivery
from app.turn.history import History
from app.turn.lookup.answer import Lookup
from app.turn.loop import Loop
from app.turn.responder import OnCatalog, Responder
from app.turn.save.thread_saver import ThreadSaver
from app.turn.save.uploads import Uploads
from app.turn.tools.skill_tools import SkillTools
from app.turn.tools.tool_calls import ToolCalls
from app.turn.turns import Turns
from app.work.intake import Intake
from app.work.metrics import Metrics
from app.work.outbox import Outbox
from app.work.worker import Worker
from skills_store.disk.folder import SkillFolder
from skills_store.format.document import decode
from skills_store.problems import UnusableError
from state.db.database import Database
from state.queue.local import LocalQueue, Queue
from state.records import tracking

log = structlog.get_logger()

DRAIN_S = 25  # most supervisors kill 30 s after SIGTERM
WARM_S = 10  # then it is ready, though the search model is still on its way or a large scope is not indexed


class StartError(Exception):
    """Slack will not have the bot. The message says what to mend."""


class Bot:
    def __init__(
        self, settings: Settings, keys: Secrets, database: Database, on_catalog: OnCatalog | None = None
    ) -> None:
        secrets, command = secret_values(settings), settings.slack.command
        instructions = _instructions(settings)
        chosen = settings.model
        self._model = None
        if chosen.name:
            self._model = Model(chosen.name, base_url=chosen.base_url, timeout_s=chosen.timeout_s, secrets=secrets)
        self._toolbox = Toolbox(
            settings.tools, base_dir=settings.base_dir, secrets=secrets, private=private_paths(settings)
        )
        self._database = database
        self._queue = _queue(settings, database)
        self._metrics = metrics = Metrics()
        self._chores: list[asyncio.Task[object]] = []
        self._working = False
        self._model_loaded = asyncio.Event()
        self._stage: str | None = "starting"

        self._api = api = WebApi(settings.slack.api_url, keys.bot_token, metrics)
        directory = SlackDirectory(api)
        self._background = background = Background()
        chat = SlackChat(api, directory, Activity(api, background))
        self._aliases = aliases = Aliases(lambda: directory.team)
        permissions = Permissions(settings, directory, aliases)
        resolver = AccessResolver(settings, directory, permissions, aliases, database)
        self._intake = intake = Intake(settings, database, self._queue, aliases, permissions, resolver, secrets)
        outbox = self._outbox = Outbox(chat, database, aliases, recheck_s=settings.limits.takeover_s)

        self.ledger = ledger = Ledger(database, settings.data_dir)
        self._library = library = Library(
            database, ledger, SkillFolder(settings.agent.dir / "skills"), list(settings.git)
        )
        self._indexer = Indexer(settings, database, ledger, library)
        self.writer = writer = SkillWriter(database, ledger, settings.skills, secrets)
        policy = ChangePolicy(settings.skills, database, permissions, library, writer, metrics.changes, settings.git)
        self._git = GitClock(settings, database, ledger, writer, aliases, directory)

        common = (database, outbox, permissions, resolver, aliases, directory)
        proposals = ProposalHandler(*common, ledger, secrets, policy)
        previews = PreviewHandler(*common, ledger, secrets, proposals)
        held, conflicts = CallHandler(*common, intake), ConflictHandler(*common, ledger, secrets, policy)
        flags = FlagHandler(*common, library)
        reviews = Reviews(database, permissions, outbox, intake, proposals, previews, held, conflicts, flags)

        skills, calls = SkillTools(library, policy, secrets), ToolCalls(self._toolbox, database, permissions, secrets)
        model, attachments = self._model, Attachments(chat, secrets)
        loop = Loop(settings, database, model, skills, calls, attachments, instructions) if model else None
        history = History(chat, directory, permissions, aliases, secrets)
        uploads, saver = Uploads(chat, library, policy), ThreadSaver(database, chat, outbox, library, policy, secrets)
        lookup = Lookup(library, command, has_model=model is not None)
        responder = Responder(settings, permissions, library, history, uploads, saver, lookup, loop, on_catalog)
        delivery = Delivery(database, outbox, reviews, directory, secrets)
        turns = Turns(settings, database, chat, aliases, permissions, resolver, outbox, responder, calls, delivery)

        tokens = Tokens(settings, database, permissions, resolver, library)
        gate, terminal = Gate(tokens), TerminalProposals(database, aliases, policy, proposals, intake, outbox)
        self._api_routes = [
            *skills_api.routes(gate, tokens),
            *proposals_api.routes(gate, LaptopEdits(database, library), terminal),
        ]
        pages = SkillPages(database, directory, library, policy, secrets)
        pending, editor = (
            ProposalPages(database, permissions, reviews),
            Editor(database, resolver, library, policy, pages, secrets),
        )
        forms = Forms(resolver, policy, editor, intake, secrets)
        checks = HealthPages(aliases, directory, library, policy, Health(database, library, secrets))
        screens = (pages, pending, editor, checks, Connect(settings, tokens), AlertSetup(chat, permissions))
        commands = Commands(command, database, aliases, permissions, resolver, intake, *screens)
        self._home = home = Home(settings, database, chat, directory, permissions, resolver, library, pending, checks)
        self._digests = Digests(settings, aliases, resolver, intake, outbox, checks)

        requests = Requests(database, resolver, policy, writer, proposals, outbox)
        complaints = Complaints(database, chat, resolver, library, flags, outbox, secrets)
        alerts = Alerts(database, permissions, resolver, library, outbox, metrics.alerts, secrets, model is not None)
        invitations = Invitations(resolver, outbox)
        notes = SyncNotes(database, outbox, resolver, policy)
        dispatch = Dispatch(
            chat, resolver, turns, alerts, reviews, requests, complaints, invitations, notes, home, self._digests
        )
        self._worker = Worker(database, aliases, metrics, dispatch.perform, dispatch.give_up)
        self._gateway = Gateway(
            api,
            Events(api, directory, intake, home, background),
            Interactions(api, chat, intake, commands, forms, home, background),
            keys,
            socket=settings.slack.mode == "socket",
        )

    def routes(self) -> list[web.RouteDef]:
        probes = health.routes(self._database, self.ledger.volume, self._metrics, self._obstacle)
        return [*self._gateway.routes(), *probes, *self._api_routes]

    async def start(self) -> None:
        """Returns once it is ready. Messages are stored and answered sooner, while it warms up."""
        variable = "SLACK_BOT_TOKEN"
        try:
            await self._api.identify()
            await self._database.read(self._aliases.load)
            await self._database.write(tracking.disconnect_all, self._library.remotes)
            await self._database.run(self.ledger.recover)
            await self._queue.start(self._work)
            self._working = True
            variable = "SLACK_APP_TOKEN"
            await self._gateway.start()
        except ChatError as error:
            if error.code == "unreachable":
                raise StartError("Slack cannot be reached. Check the network, the proxy and slack.api_url.") from error
            raise StartError(
                f"Slack answered {error} to {variable}. `skillbook doctor` says how to mend it."
            ) from error
        self._stage = "warming up"
        self._in_background(self._worker.watch_for_stops())
        steps = self._load_model(), self._indexer.store(), self._library.warm(hurry=self._model is not None)
        loading, *warming = map(self._in_background, steps)
        await asyncio.wait([loading])
        await asyncio.wait(warming, timeout=WARM_S)
        parts = (self._intake, self._outbox, self._home, self._library, self._indexer, self._git, self._digests)
        self._in_background(run_housekeeping(self._database, self.ledger, *parts))
        self._stage = None

    async def stop(self) -> None:
        self._stage = "stopping"
        self._model_loaded.set()
        await self._gateway.close()
        await self._git.stop()
        if self._working:
            await self._queue.drain()
        await self._background.finish()
        for chore in self._chores:
            chore.cancel()
        await self._toolbox.close()
        if self._model:
            await self._model.close()
        await self._api.close()

    async def _obstacle(self) -> str | None:
        return self._stage or (None if await self._gateway.is_listening() else "not connected to Slack")

    def _in_background(self, chore: Coroutine[None, None, object]) -> asyncio.Task[object]:
        def report(task: asyncio.Task[object]) -> None:
            if not task.cancelled() and (error := task.exception()):
                log.error("chore_failed", exc_info=error)

        self._chores.append(task := asyncio.create_task(chore))
        task.add_done_callback(report)
        return task

    async def _load_model(self) -> None:
        try:
            with suppress(ModelDownError):  # each turn says so
                if self._model:
                    await self._model.warm()
        finally:
            self._model_loaded.set()

    async def _work(self, item: int, rank: int) -> None:
        await self._model_loaded.wait()  # a kill while the model's library loads must not count against any turn
        await self._worker.work(item, rank)


def _queue(settings: Settings, database: Database) -> Queue:
    if not database.shared:
        return LocalQueue(database, settings.limits.slots, DRAIN_S)
    from state.queue.shared import SharedQueue  # procrastinate is slow to import

    return SharedQueue(database, settings.limits.slots, DRAIN_S, settings.limits.takeover_s)


def _instructions(settings: Settings) -> str:
    path = settings.agent.dir / "instructions.md"
    try:
        return decode(path.read_bytes()).strip() if path.exists() else ""
    except (OSError, UnusableError) as error:
        raise SettingsError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from error
