"""Health, put together: flags, gaps, the page and the weekly digest."""

from collections.abc import Sequence

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.chat.aliases import Aliases
from app.chat.vocabulary import Chat, Directory
from app.feature import TICK_S, Feature, OnClick, OnOpen, OnSubmit, OnWork, Verb
from app.health.complaints import Complaints
from app.health.digest import Digest, Digests
from app.health.flags import FlagHandler
from app.health.gap_forms import GapForms, Tie, TieForm, WriteIt
from app.health.pages import HealthPages, ShowHealth
from app.health.report import Health
from app.health.wrong import Complaint, Wrong, WrongForm, WrongForms
from app.review.audience import Audience
from app.review.reviews import Reviews
from app.screens.editor import Editor
from app.screens.forms import ChangeForms
from app.screens.paging import number_in
from app.settings import Settings
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from app.work.intake import Intake
from app.work.outbox import Outbox
from state.db.database import Database
from state.records.approval_kinds import Flag


def build(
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
    reviews: Reviews,
    audience: Audience,
    editor: Editor,
    forms: ChangeForms,
) -> tuple[Feature, HealthPages]:
    health = Health(database=database, library=library, secrets=secrets)
    pages = HealthPages(aliases=aliases, directory=directory, library=library, policy=policy, health=health)
    gaps = GapForms(aliases=aliases, library=library, policy=policy, health=health, editor=editor, forms=forms)
    digests = Digests(settings=settings, aliases=aliases, resolver=resolver, intake=intake, outbox=outbox, health=pages)
    flags = FlagHandler(
        database=database,
        outbox=outbox,
        audience=audience,
        permissions=permissions,
        resolver=resolver,
        directory=directory,
        library=library,
    )
    reviews.register(Flag, flags)
    wrong = WrongForms(database=database, aliases=aliases, resolver=resolver, intake=intake, secrets=secrets)
    complaints = Complaints(
        database=database, chat=chat, resolver=resolver, library=library, flags=flags, outbox=outbox, secrets=secrets
    )
    feature = Feature(
        buttons=[
            OnOpen(ShowHealth, lambda access, it: pages.page(access, it.page)),
            OnOpen(WriteIt, gaps.write),
            OnOpen(Tie, gaps.tie),
            OnClick(Wrong, show=wrong.open),
        ],
        forms=[OnSubmit(TieForm, forms.submit), OnSubmit(WrongForm, wrong.submit)],
        verbs=[
            Verb(
                "health",
                "what is flagged, overdue, doubled or missing",
                lambda access, words: pages.page(access, number_in(words)),
                most_words=1,
            )
        ],
        work=[OnWork(Complaint, complaints.perform, complaints.give_up), OnWork(Digest, digests.perform)],
        periodic=[(TICK_S, digests.queue_due)],
    )
    return feature, pages
