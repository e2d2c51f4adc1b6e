"""Health, put together: flags, gaps, the page, the figures and the weekly digest."""

from collections.abc import Sequence

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.chat.vocabulary import Chat, Directory
from app.feature import TICK_S, Feature, OnClick, OnOpen, OnSubmit, OnWork, Verb
from app.health.digest import Digest, Digests
from app.health.figures import ChannelFigures
from app.health.flags import FlagHandler
from app.health.gap_forms import GapForms, Tie, TieForm, WriteIt
from app.health.pages import HealthPages, ShowHealth
from app.health.report import Health
from app.health.wrong import Complaint, Complaints, Wrong, WrongForm
from app.review.feature import ReviewFeature
from app.screens.feature import ScreensFeature
from app.screens.paging import paged_verb
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from app.work.intake import Intake
from app.work.outbox import Outbox
from state.db.database import Database
from state.records.approval_kinds import Flag


class HealthFeature(Feature):
    def __init__(
        self,
        *,
        database: Database,
        chat: Chat,
        directory: Directory,
        permissions: Permissions,
        resolver: AccessResolver,
        intake: Intake,
        outbox: Outbox,
        library: Library,
        policy: ChangePolicy,
        secrets: Sequence[str],
        review: ReviewFeature,
        screens: ScreensFeature,
    ) -> None:
        health = Health(database=database, library=library, secrets=secrets)
        self.pages = pages = HealthPages(directory=directory, library=library, policy=policy, health=health)
        gaps = GapForms(
            library=library, policy=policy, health=health, editor=screens.editor, forms=screens.change_forms
        )
        figures = ChannelFigures(database=database, permissions=permissions)
        digests = Digests(resolver=resolver, intake=intake, outbox=outbox, health=pages, figures=figures)
        flags = FlagHandler(
            database=database,
            outbox=outbox,
            audience=review.audience,
            permissions=permissions,
            resolver=resolver,
            directory=directory,
            library=library,
        )
        review.reviews.register(Flag, flags)
        complaints = Complaints(
            database=database,
            chat=chat,
            resolver=resolver,
            library=library,
            flags=flags,
            intake=intake,
            outbox=outbox,
            secrets=secrets,
        )
        self.buttons = [
            OnOpen(ShowHealth, lambda access, it: pages.page(access, it.page)),
            OnOpen(WriteIt, gaps.write),
            OnOpen(Tie, gaps.tie),
            OnClick(Wrong, show=complaints.open),
        ]
        self.forms = [OnSubmit(TieForm, screens.change_forms.submit), OnSubmit(WrongForm, complaints.submit)]
        self.verbs = [
            paged_verb("health", "what is flagged, failing, overdue, doubled or missing", pages.page),
            Verb("usage", "this week's questions, alerts and runs", lambda access, _: figures.page(access)),
        ]
        self.work = [OnWork(Complaint, complaints.perform, complaints.give_up), OnWork(Digest, digests.perform)]
        self.periodic = [(TICK_S, digests.queue_due)]
