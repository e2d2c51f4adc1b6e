"""The skills that a text calls for by a name, a link or a `finds` line, each with how sure that is."""

from collections.abc import Sequence

from skills_store.search import finds
from skills_store.search.alerts import Firing, Pasted, linking_part
from skills_store.search.index.names import (
    FieldBoost,
    QueryBoost,
    alert_names,
    heading_term,
    linked_names,
    queried_names,
)
from skills_store.search.index.postings import SLOT_BITS, SLOT_MASK, Index, Snapshot
from skills_store.search.index.scoring import DocId
from skills_store.search.index.weights import EXACT, FULL
from skills_store.search.linked import NO_LINKS, Linked
from skills_store.search.linked import Keep as Keep

SHARED_BY = 3  # a name that more skills answer to alike identifies none of them
FINDS = 1_000  # the team's own word, which beats any name or link
FINDS_WITHIN = QueryBoost.NAMED * FieldBoost.TITLE - 1  # a line that is only a part of the question
MENTIONED = (  # too weak a claim to share
    QueryBoost.ALERT * FieldBoost.MENTION,
    QueryBoost.RUNBOOK * FieldBoost.MENTION,
    QueryBoost.ALERT * FieldBoost.HEADING,
)


def exact_matches(
    snapshots: Sequence[Snapshot], text: str, pasted: Pasted, linked: Linked = NO_LINKS
) -> dict[DocId, int]:
    """The skills that a person's message calls for."""
    found = _by_name(snapshots, queried_names(text, pasted))
    _add_links(found, snapshots, linking_part(text, pasted), linked, is_alert=pasted.certain)
    if any(snapshot.finds for snapshot in snapshots):
        titles = [text, text.lstrip().partition("\n")[0], *pasted.possible_names]
        titles += [title for alert in pasted.alerts for title in alert.titles]
        _add_finds(found, snapshots, finds.Asked(titles, text, is_alert=pasted.certain))
    return found


def runbooks_of(indexes: Sequence[Index], firing: Firing, keep: Keep, linked: Linked = NO_LINKS) -> list[str]:
    """The skill with the best claim to an alert, or the few whose claims are equal. Nothing else in it counts."""
    snapshots = [index.snapshot for index in indexes]
    found = _by_name(snapshots, {name: boost for name, boost in alert_names(firing).items() if name})
    _add_links(found, snapshots, firing.text, linked, is_alert=True)
    _add_finds(found, snapshots, finds.Asked(firing.titles, is_alert=firing.certain))
    names_of = {doc: snapshots[doc >> SLOT_BITS].names[doc & SLOT_MASK] for doc in found}
    claims = {name: found[doc] for doc, name in names_of.items() if keep(doc >> SLOT_BITS, name)}
    surest = max(claims.values(), default=0)
    best = sorted(name for name, sure in claims.items() if sure == surest)
    return [] if len(best) > 1 and surest in MENTIONED else best[:SHARED_BY]


def is_claimed(indexes: Sequence[Index], firing: Firing, name: str) -> bool:
    """Whether the skill lists the alert under `finds`."""
    asked, snapshots = finds.Asked(firing.titles, is_alert=firing.certain), (index.snapshot for index in indexes)
    listed = (lines for it in snapshots for slot, lines in it.finds.items() if it.names[slot] == name)
    return any(map(asked.equals, next(listed, ())))


def is_common_heading(indexes: Sequence[Index], heading: str) -> bool:
    """Whether so many pages have the heading that it comes from their template."""
    postings = (index.snapshot.find(EXACT + heading_term(heading)) for index in indexes)
    return sum(end - start for _, start, end in postings) >= SHARED_BY


def _add_links(
    found: dict[DocId, int], snapshots: Sequence[Snapshot], text: str, linked: Linked, *, is_alert: bool
) -> None:
    """Adds the skills that links lead to: by their source, else by a name, for which an alert's must be its runbook."""
    least = QueryBoost.RUNBOOK if is_alert else 0
    named = _by_name(snapshots, {name: boost for name, boost in linked_names(text).items() if boost >= least})
    for doc, sure in named.items():
        if snapshots[doc >> SLOT_BITS].names[doc & SLOT_MASK] not in linked.namesakes:
            found[doc] = max(found.get(doc, 0), sure)
    for position, snapshot in enumerate(snapshots if linked.claims else ()):
        for slot, name in snapshot.names.items():
            if name in linked.claims:
                doc = position << SLOT_BITS | slot
                found[doc] = max(found.get(doc, 0), linked.claims[name])


def _add_finds(found: dict[DocId, int], snapshots: Sequence[Snapshot], asked: finds.Asked) -> None:
    for position, snapshot in enumerate(snapshots):
        for slot, lines in snapshot.finds.items():
            doc = position << SLOT_BITS | slot
            if whole := [len(line.replace("*", "")) for line in lines if asked.equals(line)]:
                found[doc] = FINDS + max(whole)  # the line that leaves least to its stars wins
            elif not asked.is_alert and any(map(asked.holds, lines)):
                found[doc] = max(found.get(doc, 0), FINDS_WITHIN)


def _by_name(snapshots: Sequence[Snapshot], names: dict[str, int]) -> dict[DocId, int]:
    found: dict[DocId, int] = {}
    for name, asked in names.items():
        for position, snapshot in enumerate(snapshots):
            shard, start, end = snapshot.find(EXACT + name)
            too_common = shard[end - SHARED_BY - 1] >> SLOT_BITS & FULL if end - start > SHARED_BY else 0
            for posting in shard[max(start, end - SHARED_BY) : end]:
                boost = posting >> SLOT_BITS & FULL
                identifies = boost > too_common or boost == FieldBoost.NAME
                if identifies and (boost >= FieldBoost.TITLE or asked >= QueryBoost.ALERT):
                    doc = position << SLOT_BITS | posting & SLOT_MASK
                    found[doc] = max(found.get(doc, 0), boost * asked)
    return found
