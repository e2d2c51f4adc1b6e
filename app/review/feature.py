"""Approvals and requests, put together: their buttons, form, slash verbs and work."""

from collections.abc import Awaitable, Callable, Sequence

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.chat.aliases import Aliases
from app.chat.vocabulary import Directory
from app.feature import Feature, OnClick, OnSubmit, OnWork, Verb
from app.review.audience import Audience
from app.review.calls import CallHandler
from app.review.decisions import Approve, Decision, Decisions, Dismiss, Reject, RejectForm, Withdraw, Withdrawal
from app.review.held_changes import NewProposal
from app.review.previews import PreviewHandler
from app.review.proposals import ProposalHandler
from app.review.request_handler import RequestHandler
from app.review.requests import Confirm, Request, Requests, Restore, Undo, unknown_channel
from app.review.results import Results
from app.review.reviews import Reviews
from app.skills.ledger import Ledger
from app.skills.policy import ChangePolicy
from app.skills.writer import SkillWriter
from app.work.intake import Intake, Settled
from app.work.outbox import Outbox
from state.db.database import Database
from state.records.approval_kinds import HeldCall, Preview, Proposal


class ReviewFeature(Feature):
    def __init__(
        self,
        *,
        database: Database,
        directory: Directory,
        aliases: Aliases,
        permissions: Permissions,
        resolver: AccessResolver,
        intake: Intake,
        outbox: Outbox,
        ledger: Ledger,
        writer: SkillWriter,
        policy: ChangePolicy,
        secrets: Sequence[str],
        redraw_home: Callable[[str], Awaitable[None]],
    ) -> None:
        self.audience = audience = Audience(
            database=database,
            permissions=permissions,
            resolver=resolver,
            aliases=aliases,
            directory=directory,
            outbox=outbox,
        )
        self.proposals = proposals = ProposalHandler(
            database=database,
            outbox=outbox,
            audience=audience,
            directory=directory,
            ledger=ledger,
            secrets=secrets,
            permissions=permissions,
            resolver=resolver,
            policy=policy,
        )
        self.previews = previews = PreviewHandler(
            database=database,
            outbox=outbox,
            audience=audience,
            directory=directory,
            ledger=ledger,
            secrets=secrets,
            proposals=proposals,
        )
        self.calls = calls = CallHandler(
            database=database, outbox=outbox, audience=audience, permissions=permissions, intake=intake
        )
        self.reviews = reviews = Reviews(
            database=database, permissions=permissions, outbox=outbox, intake=intake, redraw_home=redraw_home
        )
        reviews.register(Proposal, proposals)
        reviews.register(Preview, previews)
        reviews.register(HeldCall, calls)
        decisions = Decisions(intake=intake)
        self.requests = requests = Requests(intake=intake)
        handler = RequestHandler(
            database=database, resolver=resolver, policy=policy, writer=writer, proposals=proposals, outbox=outbox
        )
        results = Results(database=database, permissions=permissions, reviews=reviews)
        self.buttons = [
            OnClick(Approve, decisions.decide, results.of_decision),
            OnClick(Reject, decisions.decide, results.of_rejection),
            OnClick(Dismiss, decisions.decide, results.of_decision),
            OnClick(Withdraw, decisions.withdraw, results.of_decision),
            OnClick(Undo, requests.revert, results.of_request),
            OnClick(Restore, requests.revert, results.of_request),
            OnClick(Confirm, requests.confirm, results.of_request),
        ]
        self.forms = [OnSubmit(RejectForm, decisions.reject)]
        self.verbs = [
            Verb("delete NAME", "delete one; this can be undone", store=requests.delete),
            Verb("rename NAME NEW", "rename one, with its history", store=requests.rename),
            Verb("move NAME #channel", "move one, with its history", unknown_channel, store=requests.move),
        ]
        self.work = [
            OnWork(Decision, reviews.perform, reviews.give_up),
            OnWork(Withdrawal, reviews.perform, reviews.give_up),
            OnWork(Settled, reviews.announce),
            OnWork(NewProposal, proposals.post_received),
            OnWork(Request, handler.perform, handler.give_up),
        ]
