"""The terminal, put together: `/skillbook connect`, and what the skills API calls."""

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.feature import Feature, Verb
from app.review.feature import ReviewFeature
from app.settings import Settings
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from app.terminal.connect import Connect
from app.terminal.laptop_edits import LaptopEdits
from app.terminal.proposals import TerminalProposals
from app.terminal.tokens import Tokens
from app.work.intake import Intake
from state.db.database import Database


class TerminalFeature(Feature):
    def __init__(
        self,
        *,
        settings: Settings,
        database: Database,
        permissions: Permissions,
        resolver: AccessResolver,
        intake: Intake,
        library: Library,
        policy: ChangePolicy,
        review: ReviewFeature,
    ) -> None:
        self.tokens = tokens = Tokens(
            settings=settings, database=database, permissions=permissions, resolver=resolver, library=library
        )
        self.edits = LaptopEdits(database=database, library=library)
        self.proposals = TerminalProposals(database=database, policy=policy, proposals=review.proposals, intake=intake)
        does = "a token that brings these skills to your coding agent; also connect propose, list or revoke ID"
        self.verbs = [Verb("connect", does, Connect(settings=settings, tokens=tokens).answer)]
