"""The bot, put together. This is the one place that knows all of its parts; each feature's builder knows its own."""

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
from app.access.setups import Setups
from app.alerts.feature import AlertsFeature
from app.chat.aliases import Aliases
from app.dispatch import Dispatch
from app.git.feature import GitFeature
from app.health.feature import HealthFeature
from app.home.feature import HomeFeature
from app.home.runs import HomeRuns
from app.home.tab import Home
from app.housekeeping import housekeeping
from app.model.model import Model
from app.review.feature import ReviewFeature
from app.runs.feature import RunsFeature
from app.schedules.feature import SchedulesFeature
from app.screens.commands import Commands
from app.screens.feature import ScreensFeature
from app.settings import Secrets, Settings, secret_values
from app.setup.feature import SetupFeature
from app.skills.indexer import Indexer
from app.skills.ledger import Ledger
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from app.skills.writer import SkillWriter
from app.terminal.feature import TerminalFeature
from app.tools.private import private_paths
from app.tools.toolbox import Toolbox
from app.turn.context import OnCatalog
from app.turn.feature import TurnFeature
from app.work.intake import Intake
from app.work.metrics import Metrics
from app.work.outbox import Outbox
from app.work.worker import Worker
from skills_store.disk.folder import SkillFolder
from state.db.database import Database
from state.queue.local import Queue


class Wiring:
    """The bot's parts. Those that are attributes have to be started, served or stopped."""

    def __init__(
        self, *, settings: Settings, keys: Secrets, database: Database, queue: Queue, on_catalog: OnCatalog | None
    ) -> None:
        secrets, chosen = secret_values(settings), settings.model
        self.metrics = metrics = Metrics()
        self.model = None
        if chosen.name:
            self.model = Model(chosen.name, base_url=chosen.base_url, timeout_s=chosen.timeout_s, secrets=secrets)
        self.toolbox = Toolbox(
            settings.tools, base_dir=settings.base_dir, secrets=secrets, private=private_paths(settings)
        )

        self.api = api = WebApi(settings.slack.api_url, keys.bot_token, metrics)
        self.background = background = Background()
        directory = SlackDirectory(api)
        chat = SlackChat(api, directory, Activity(api, background))
        self.aliases = aliases = Aliases(lambda: directory.team)
        self.setups = setups = Setups(settings, aliases, database)
        permissions = Permissions(settings=settings, directory=directory, aliases=aliases, setups=setups)
        self.resolver = resolver = AccessResolver(
            settings=settings,
            directory=directory,
            chat=chat,
            permissions=permissions,
            aliases=aliases,
            database=database,
        )
        intake = Intake(database=database, queue=queue, aliases=aliases)
        outbox = Outbox(chat=chat, database=database, aliases=aliases, recheck_s=settings.limits.takeover_s)

        self.ledger = ledger = Ledger(database=database, data_dir=settings.data_dir)
        bundled = SkillFolder(settings.agent.dir / "skills")
        self.library = library = Library(database=database, ledger=ledger, bundled=bundled, git=settings.git)
        self.indexer = indexer = Indexer(settings=settings, database=database, ledger=ledger, library=library)
        self.writer = writer = SkillWriter(database=database, ledger=ledger, limits=settings.skills, secrets=secrets)
        policy = ChangePolicy(
            skills=settings.skills,
            database=database,
            permissions=permissions,
            library=library,
            writer=writer,
            counter=metrics.changes,
        )

        async def redraw_home(user: str) -> None:
            await home.show(user, page=None)  # Home is made later, from the parts that call this

        review = ReviewFeature(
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
        screens = ScreensFeature(
            database=database,
            directory=directory,
            permissions=permissions,
            resolver=resolver,
            library=library,
            policy=policy,
            secrets=secrets,
            review=review,
        )
        health = HealthFeature(
            database=database,
            chat=chat,
            directory=directory,
            permissions=permissions,
            resolver=resolver,
            intake=intake,
            outbox=outbox,
            library=library,
            policy=policy,
            secrets=secrets,
            review=review,
            screens=screens,
        )
        runs = RunsFeature(
            toolbox=self.toolbox,
            review=review,
            permissions=permissions,
            database=database,
            chat=chat,
            directory=directory,
            model=self.model,
            daily_tokens=settings.limits.daily_tokens,
            policy=policy,
            resolver=resolver,
            intake=intake,
            outbox=outbox,
            library=library,
            secrets=secrets,
            screens=screens,
        )
        schedules = SchedulesFeature(
            database=database,
            permissions=permissions,
            resolver=resolver,
            intake=intake,
            outbox=outbox,
            library=library,
            secrets=secrets,
            runs=runs,
            command=settings.slack.command,
            has_model=bool(self.model),
        )
        self.home = home = Home(
            settings=settings,
            database=database,
            chat=chat,
            directory=directory,
            permissions=permissions,
            resolver=resolver,
            library=library,
            proposals=screens.proposal_pages,
            health=health.pages,
            runs=HomeRuns(database=database, resolver=resolver, outbox=outbox),
        )
        git = GitFeature(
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
            review=review,
        )
        terminal = TerminalFeature(
            settings=settings,
            database=database,
            permissions=permissions,
            resolver=resolver,
            intake=intake,
            library=library,
            policy=policy,
            review=review,
        )
        setup = SetupFeature(
            chat=chat, resolver=resolver, library=library, intake=intake, outbox=outbox, secrets=secrets
        )
        alerts = AlertsFeature(
            database=database,
            aliases=aliases,
            permissions=permissions,
            resolver=resolver,
            intake=intake,
            outbox=outbox,
            library=library,
            secrets=secrets,
            counter=metrics.alerts,
            has_model=bool(self.model),
        )
        turn = TurnFeature(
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
            review=review,
            screens=screens,
            runs=runs,
            keeper=schedules.keeper,
            toolbox=self.toolbox,
            model=self.model,
            alert=alerts.cards.store,
            pattern_offer=setup.invitations.offer,
            on_catalog=on_catalog,
        )

        home_tab = HomeFeature(tab=home, clicks=runs.clicks)
        # In the order of their verbs in the help.
        features = [screens, runs, schedules, review, health, terminal, setup, alerts, turn, git, home_tab]
        self.git = git.clock
        dispatch = Dispatch(features, database=database, resolver=resolver, secrets=secrets, erased=turn.turns.erased)
        verbs = [verb for each in features for verb in each.verbs]
        commands = Commands(verbs, name=settings.slack.command, permissions=permissions, resolver=resolver)
        events = Events(
            api=api,
            directory=directory,
            intake=intake,
            messages=turn.messages,
            invitations=setup.invitations,
            setups=setups,
            home=home,
            background=background,
        )
        interactions = Interactions(
            api=api, chat=chat, dispatch=dispatch, commands=commands, shortcut=turn.shortcut, background=background
        )
        self.gateway = Gateway(api, events, interactions, setups, keys, socket=settings.slack.mode == "socket")
        gate = Gate(terminal.tokens)
        self.api_routes = [
            *skills_api.routes(gate, terminal.tokens),
            *proposals_api.routes(gate, terminal.edits, terminal.proposals),
        ]
        self.worker = Worker(
            database=database, aliases=aliases, setups=setups, metrics=metrics, perform=dispatch.perform
        )
        self.periodic = housekeeping(
            database=database, ledger=ledger, intake=intake, outbox=outbox, library=library, indexer=indexer
        )
        self.periodic += [step for each in features for step in each.periodic]
