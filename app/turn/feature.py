"""Turns, put together: each way to start one, and what answers it."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.chat.aliases import Aliases
from app.chat.vocabulary import Chat, Directory, Message
from app.feature import Feature, OnClick, OnWork
from app.model.model import Model
from app.review.calls import ApprovedCall
from app.review.feature import ReviewFeature
from app.runs.feature import RunsFeature
from app.schedules.clock import DueCheck
from app.schedules.keeper import Keeper
from app.screens.feature import ScreensFeature
from app.settings import Settings
from app.settings.errors import SettingsError
from app.skills.library import Library
from app.skills.matches import Catalogs
from app.skills.policy import ChangePolicy
from app.tools.toolbox import Toolbox
from app.turn.asker import Asker
from app.turn.attachments import Attachments
from app.turn.checks import Checks
from app.turn.context import Context, OnCatalog
from app.turn.delivery import Delivery
from app.turn.history import History
from app.turn.investigate import Investigate, Investigator
from app.turn.lookup.answer import Lookup
from app.turn.lookup.choices import Choose, store_choice
from app.turn.lookup.colleagues import Colleagues
from app.turn.loop import Loop
from app.turn.messages import Messages
from app.turn.responder import ClickAnswers, PatternOffer, Responder
from app.turn.save.shortcut import SaveShortcut
from app.turn.save.thread_saver import ThreadSaver
from app.turn.save.uploads import Uploads
from app.turn.tools.channel_read import ChannelReader
from app.turn.tools.run_tools import RunTools
from app.turn.tools.schedule_tool import Confirmation, ConfirmSchedule, ScheduleTool
from app.turn.tools.skill_tools import SkillTools
from app.turn.tools.tool_calls import ToolCalls
from app.turn.triggers import ChosenSkill, Investigation, SaveThread
from app.turn.turns import Turns
from app.work.intake import Intake
from app.work.outbox import Outbox
from skills_store.format.document import decode
from skills_store.problems import UnusableError
from state.db.database import Database


class TurnFeature(Feature):
    def __init__(
        self,
        *,
        settings: Settings,
        database: Database,
        chat: Chat,
        directory: Directory,
        aliases: Aliases,
        permissions: Permissions,
        resolver: AccessResolver,
        intake: Intake,
        outbox: Outbox,
        library: Library,
        policy: ChangePolicy,
        secrets: Sequence[str],
        review: ReviewFeature,
        screens: ScreensFeature,
        runs: RunsFeature,
        keeper: Keeper,
        toolbox: Toolbox,
        model: Model | None,
        alert: Callable[[Message], Awaitable[bool]],
        pattern_offer: PatternOffer,
        on_catalog: OnCatalog | None,
    ) -> None:
        tool_calls = ToolCalls(toolbox=toolbox, database=database, permissions=permissions, secrets=secrets)
        history = History(
            chat=chat, directory=directory, permissions=permissions, aliases=aliases, secrets=secrets, database=database
        )
        context = Context(
            database=database,
            history=history,
            library=library,
            catalogs=Catalogs(settings.skills.catalog_chars),
            permissions=permissions,
            directory=directory,
            command=settings.slack.command,
            instructions=_instructions(settings),
            on_catalog=on_catalog,
        )
        loop, schedules = None, ScheduleTool(keeper, outbox, history)
        if model:
            loop = Loop(
                settings=settings,
                database=database,
                model=model,
                skills=SkillTools(library=library, policy=policy, secrets=secrets, directory=directory),
                tool_calls=tool_calls,
                attachments=Attachments(chat=chat, directory=directory, secrets=secrets, images=settings.model.images),
                channels=ChannelReader(chat, directory, permissions, aliases, history, database),
                runs=RunTools(database, library, outbox, history, runs.starter),
                schedules=schedules,
                context=context,
                resolver=resolver,
            )
        asker = Asker(loop, context)
        lookup = Lookup(library, settings.slack.command, secrets, bool(model), database, Colleagues(directory))
        thread_saver = ThreadSaver(
            database=database,
            chat=chat,
            outbox=outbox,
            library=library,
            policy=policy,
            history=history,
            asker=asker,
            secrets=secrets,
        )
        investigator = Investigator(intake=intake, history=history, asker=asker, lookup=lookup)
        clicked: ClickAnswers = {
            SaveThread: thread_saver.save,
            ChosenSkill: lookup.chosen,
            Investigation: investigator.answer,
        }
        responder = Responder(
            permissions=permissions,
            library=library,
            history=history,
            uploads=Uploads(chat=chat, library=library, policy=policy),
            thread_saver=thread_saver,
            lookup=lookup,
            asker=asker,
            clicked=clicked,
            pattern_offer=pattern_offer if settings.patterns else None,
        )
        delivery = Delivery(
            database=database,
            outbox=outbox,
            reviews=review.reviews,
            proposals=review.proposals,
            previews=review.previews,
            calls=review.calls,
            directory=directory,
            secrets=secrets,
        )
        self.turns = turns = Turns(
            settings=settings,
            database=database,
            chat=chat,
            permissions=permissions,
            resolver=resolver,
            outbox=outbox,
            responder=responder,
            tool_calls=tool_calls,
            delivery=delivery,
        )
        self.shortcut = shortcut = SaveShortcut(
            chat=chat, resolver=resolver, intake=intake, turns=turns, forms=screens.draft_forms
        )
        self.messages = Messages(
            database=database,
            intake=intake,
            aliases=aliases,
            permissions=permissions,
            resolver=resolver,
            alert=alert,
            secrets=secrets,
        )
        checks = Checks(database=database, library=library, keeper=keeper, asker=asker, delivery=delivery)
        self.buttons = [
            OnClick(Choose, partial(store_choice, intake)),
            OnClick(Investigate, investigator.store),
            OnClick(ConfirmSchedule, schedules.clicked),
        ]
        self.work = [
            OnWork(Message, turns.start, turns.give_up),
            OnWork(ChosenSkill, turns.start, turns.give_up),
            OnWork(Investigation, turns.start, turns.give_up),
            OnWork(SaveThread, shortcut.perform, turns.give_up),
            OnWork(ApprovedCall, turns.resume, turns.give_up),
            OnWork(Confirmation, schedules.confirm, schedules.give_up),
            OnWork(DueCheck, checks.perform, partial(checks.perform, give_up=True)),
        ]


def _instructions(settings: Settings) -> str:
    path = settings.agent.dir / "instructions.md"
    try:
        return decode(path.read_bytes()).strip() if path.exists() else ""
    except (OSError, UnusableError) as error:
        raise SettingsError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from error
