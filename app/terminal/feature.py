"""The terminal, put together: `/skillbook connect`, and what the skills API calls."""

from typing import NamedTuple

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.chat.aliases import Aliases
from app.feature import Feature, Verb
from app.review.proposals import ProposalHandler
from app.settings import Settings
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from app.terminal.connect import Connect
from app.terminal.laptop_edits import LaptopEdits
from app.terminal.proposals import TerminalProposals
from app.terminal.tokens import Tokens
from app.work.intake import Intake
from app.work.outbox import Outbox
from state.db.database import Database


class TerminalParts(NamedTuple):
    feature: Feature
    tokens: Tokens
    edits: LaptopEdits
    proposals: TerminalProposals


def build(
    *,
    settings: Settings,
    database: Database,
    aliases: Aliases,
    permissions: Permissions,
    resolver: AccessResolver,
    intake: Intake,
    outbox: Outbox,
    library: Library,
    policy: ChangePolicy,
    proposals: ProposalHandler,
) -> TerminalParts:
    tokens = Tokens(settings=settings, database=database, permissions=permissions, resolver=resolver, library=library)
    does = "a token that brings these skills to your coding agent; also connect propose, list or revoke ID"
    return TerminalParts(
        Feature(verbs=[Verb("connect", does, Connect(settings=settings, tokens=tokens).answer)]),
        tokens,
        LaptopEdits(database=database, library=library),
        TerminalProposals(
            database=database, aliases=aliases, policy=policy, proposals=proposals, intake=intake, outbox=outbox
        ),
    )
