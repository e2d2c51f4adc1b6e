"""What was read, run, changed and decided in a thread, as sentences for the model. It all comes from records."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from app.review import cards
from app.skills.ledger import NOT_PEOPLE
from app.turn.progress import Turn
from skills_store.printable import flattened
from state.db import tables
from state.records import approvals, outputs, revisions
from state.records.approval_kinds import HeldCall, ProposedChange, Status
from state.records.outputs import ToolOutput
from state.records.posts import ThreadPost
from state.records.revisions import Revision

OUTPUT_CHARS = 8000  # of one
OUTPUTS_CHARS = 32_000  # of the latest together
_CALLS = 50
_DIFF_CHARS = 2000
_DIFFS = 5


@dataclass(slots=True)
class Facts:
    """What is on record of our posts in one thread, each by its `ts`."""

    before: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # what led up to it
    edited: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # skills changed, or proposed to
    replaced: set[str] = field(default_factory=set)  # these say all that code wrote in it
    cards: set[str] = field(default_factory=set)  # an earlier release's would pass for the model's prose
    own: set[str] = field(default_factory=set)  # of the turn that goes on now, after a call that waited
    diffs: list[tuple[str, ProposedChange]] = field(default_factory=list)
    runs: set[str] = field(default_factory=set)  # their cards
    is_unreviewed: bool = False  # they hold text that no approver wrote, such as an output or a run's note

    def add_run(self, card: str) -> None:
        """Notes a run's card. Its text is left out, since every click changes it."""
        for each in (self.runs, self.cards, self.replaced):
            each.add(card)


def remember(connection: Connection, turn: Turn, output: ToolOutput) -> None:
    """Keeps what became of the turn's current call, for the thread's later turns."""
    outputs.record(connection, turn.job.claim, turn.progress.position, turn.progress.asked, output)


def on_record(connection: Connection, ours: Sequence[ThreadPost], asked: str, scopes: Collection[str]) -> Facts:
    """`asked` is the key of the turn's message. A change outside `scopes` is not named."""
    # Events stand before the first post of the work that brought them about, and so need no clock.
    facts, first = Facts(), {post.job: post.ts for post in reversed(ours)}
    columns, subjects = tables.approvals.c, {post.approval for post in ours} - {None}
    found = approvals.matching(connection, columns.work.in_(first) | columns.id.in_(subjects))
    held = [each for each in found if isinstance(each, HeldCall | ProposedChange)]
    own = {asked, *(approvals.CALL_WORK + each.id for each in held if each.work == asked)}
    facts.own = {post.ts for post in ours if post.job in own}

    endings = {each.id: first.get(approvals.CALL_WORK + each.id) or first.get(_news(each)) for each in held}
    for each in held:
        if ts := endings[each.id]:
            facts.before[ts].append(_decided(each))

    ran = outputs.of_jobs(connection, first.keys() - own, _CALLS)
    for job, text in _ran(ran):
        facts.before[first[job]].append(text)
    told = {job for job, each in ran if each.text is not None}  # a turn that failed has posted its output
    facts.is_unreviewed = bool(told)

    approved = {each.revision: _news(each) for each in held if isinstance(each, ProposedChange) and each.revision}
    for revision in revisions.of_works(connection, first, approved):
        work = approved.get(revision.id) or revision.work or ""
        scope, name = revisions.place_then(connection, revision)  # so that a later rename rewrites no note
        if work in first and scope in scopes:
            facts.before[first[work]].append(_changed(replace(revision, scope=scope, name=name)))
            facts.edited[first[work]].append(name)
            told.add(work)

    for each in held:
        card = next((post.ts for post in ours if post.approval == each.id), None)
        if ts := card or first.get(each.key.partition("/")[0]):
            untold = each.status != Status.PENDING and not endings[each.id]
            facts.before[ts].append(f"{_asked(each)} {_decided(each)}" if untold else _asked(each))
            if isinstance(each, ProposedChange) and not each.erased:
                facts.edited[ts].append(each.name)
                facts.diffs += [(ts, each)] if card else []
    told.update(map(_news, held))
    facts.cards = {post.ts for post in ours if post.approval in endings}
    facts.replaced = facts.cards | {post.ts for post in ours if post.job in told}
    return facts


def add_diffs(facts: Facts, secrets: Sequence[str]) -> None:
    for ts, change in facts.diffs[-_DIFFS:]:
        diff = cards.shown_diff(change.before, change.after, secrets).text
        facts.before[ts] += [f"Its diff:\n{cards.shortened(diff, _DIFF_CHARS)}"] if diff else []


def _ran(found: Sequence[tuple[str, ToolOutput]]) -> Iterator[tuple[str, str]]:
    """Each call with its job's key. The latest keep their output."""
    sizes = [min(len(each.text or ""), OUTPUT_CHARS) for _, each in found]
    for at, (job, each) in enumerate(found):
        ran = f"You ran {cards.shortened(flattened(each.call))} ({flattened(each.ending)})."
        if each.text is None or sum(sizes[at:]) > OUTPUTS_CHARS:
            yield job, f"{ran} Its result is not kept."
        else:
            yield job, f"{ran} Its output then:\n{_ends(each.text) or '(none)'}"


def _ends(text: str) -> str:
    half = OUTPUT_CHARS // 2
    return text if len(text) <= OUTPUT_CHARS else f"{text[:half]}\n[… the middle is left out …]\n{text[-half:]}"


def _news(held: HeldCall | ProposedChange) -> str:
    """The key of the work that tells of its end."""
    return f"settled:{held.id}"


def _asked(held: HeldCall | ProposedChange) -> str:
    if isinstance(held, HeldCall):
        return f"A call waits for an approver: {cards.shortened(flattened(call_of(held.tool, held.shown)))}."
    return f"{_who(held.author)} proposed to {_change(held)}. That changes nothing until it is approved."


def _decided(held: HeldCall | ProposedChange) -> str:
    what = f"call of {held.tool}" if isinstance(held, HeldCall) else f"proposal to {_change(held)}"
    status = Status.APPROVED if held.status == Status.STARTED else held.status
    by = f", by {_who(held.decider)}" if held.decider else ""
    return f"The {what} is {status}{by}." + (f" Their reason:\n{cards.shortened(held.note)}" if held.note else "")


def _change(held: ProposedChange) -> str:
    return f"rename {held.name} to {held.new_name}" if held.new_name else f"{held.action} {held.name}"


def _changed(revision: Revision) -> str:
    was = f", which was {revision.from_name}" if revision.from_scope == revision.scope else ""
    return f"{cards.headline(revision)}{was}: revision {revision.number}, by {_who(revision.author)}."


def _who(author: str) -> str:
    return NOT_PEOPLE.get(author) or f"@{author}"


def call_of(tool: str, shown: str) -> str:
    return shown if shown.startswith(f"{tool} ") else f"{tool}: {shown}".removesuffix(": ")
