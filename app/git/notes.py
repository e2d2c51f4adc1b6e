"""The one short note that a channel gets for a round with git."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from app.chat.layout import Bold, Card, Mono, Part, Span, line, note
from app.chat.vocabulary import Place
from app.git.work import SyncNote
from app.review import cards
from app.review.proposals import ProposalHandler
from app.work.job import Job
from app.work.outbox import Outbox
from skills_store.scopes import Scope
from state.db.database import Database
from state.records import revisions
from state.records.revisions import Revision

_NAMED = 5  # of each kind of change
_HASH = re.compile(r"\b([0-9a-f]{7})[0-9a-f]{33,}\b")
_DONE = {"create": "Added", "restore": "Added", "update": "Updated", "move": "Renamed", "delete": "Deleted"}


@dataclass(repr=False)
class SyncNotes:
    database: Database
    outbox: Outbox
    proposals: ProposalHandler

    async def perform(self, job: Job, work: SyncNote) -> None:
        channel = Scope.parse(work.scope).channel_id
        changes = await self.database.read(revisions.of_work, work.batch)
        changes = [each for each in changes if each.scope == work.scope]  # one may have been moved away since
        if channel and (changes or work.problems):
            taken = await self.proposals.alerts_taken_in(channel, changes) if changes else []
            await self.outbox.post(job, "note", Place(channel), _card(work, changes, taken))


def _card(work: SyncNote, changes: Sequence[Revision], taken: list[tuple[str, str]]) -> Card:
    renamed = {each.name for each in changes if each.from_name}
    by_kind: defaultdict[str, dict[str, Revision]] = defaultdict(dict)
    for each in changes:
        if each.action != "update" or each.name not in renamed:
            by_kind[_DONE[each.action]].setdefault(each.name, each)
    spans: list[Span] = [Bold(f"From git ({work.remote})")]
    for done, named in by_kind.items():
        listed = [span for each in list(named.values())[:_NAMED] for span in (", ", *_subject(each))]
        more = f" and {len(named) - _NAMED:,} more" if len(named) > _NAMED else ""
        spans += [f"\n{done} ", *listed[1:], f"{more}."]
    parts: list[Part] = [line(*spans)]
    if commits := list(dict.fromkeys(each.reason for each in changes if each.reason)):
        short = _HASH.sub(r"\1", commits[-1])[:200]
        parts.append(note(short + (f", and {len(commits) - 1:,} more" if commits[1:] else "")))
    parts += cards.warning_lines(tuple(f"{name}: {warning}" for name, warning in taken))
    parts += cards.warning_lines(work.problems)
    parts += [note(f"And {work.more_problems:,} more problems.")] if work.more_problems else []
    if work.fix:
        pieces = enumerate(work.fix.split("`"))
        parts.append(line(Bold("For an operator:"), " ", *(Mono(text) if at % 2 else text for at, text in pieces)))
    return Card(f"From git ({work.remote}): {', '.join(by_kind).lower() or 'a problem'}", tuple(parts))


def _subject(revision: Revision) -> tuple[Span, ...]:
    return (Mono(revision.from_name), " to ", Mono(revision.name)) if revision.from_name else (Mono(revision.name),)
