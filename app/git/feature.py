"""Git, put together: the rounds, their notes, and the cards of their conflicts."""

from collections.abc import Sequence

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.chat.aliases import Aliases
from app.chat.vocabulary import Directory
from app.feature import Feature, OnWork
from app.git.clock import GitClock
from app.git.conflict_card import ConflictHandler
from app.git.notes import SyncNotes
from app.git.work import NewConflict, SyncNote
from app.review.feature import ReviewFeature
from app.settings import Settings
from app.skills.ledger import Ledger
from app.skills.policy import ChangePolicy
from app.skills.writer import SkillWriter
from app.work.outbox import Outbox
from state.db.database import Database
from state.records.approval_kinds import Conflict


class GitFeature(Feature):
    def __init__(
        self,
        *,
        settings: Settings,
        database: Database,
        directory: Directory,
        aliases: Aliases,
        permissions: Permissions,
        resolver: AccessResolver,
        outbox: Outbox,
        ledger: Ledger,
        writer: SkillWriter,
        policy: ChangePolicy,
        secrets: Sequence[str],
        review: ReviewFeature,
    ) -> None:
        self.clock = clock = GitClock(
            settings=settings, database=database, ledger=ledger, writer=writer, aliases=aliases, directory=directory
        )
        notes = SyncNotes(database=database, outbox=outbox, proposals=review.proposals)
        conflicts = ConflictHandler(
            database=database,
            outbox=outbox,
            audience=review.audience,
            directory=directory,
            ledger=ledger,
            secrets=secrets,
            permissions=permissions,
            resolver=resolver,
            policy=policy,
        )
        review.reviews.register(Conflict, conflicts)
        self.work = [OnWork(SyncNote, notes.perform), OnWork(NewConflict, conflicts.post)]
        self.periodic = clock.steps()
