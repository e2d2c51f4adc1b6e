"""The skills that a text calls for by a name, a link or a `finds` line, each with how sure that is."""

from collections.abc import Callable, Sequence

from skills_store.search import finds
from skills_store.search.alerts import Firing, Pasted
from skills_store.search.index.names import FieldBoost, QueryBoost, alert_names, linked_names, queried_names
from skills_store.search.index.postings import SLOT_BITS, SLOT_MASK, Index, Snapshot
from skills_store.search.index.scoring import DocId
from skills_store.search.index.weights import EXACT, FULL

SHARED_BY = 3  # a name that more skills answer to alike identifies none of them
FINDS = 1_000  # the team's own word, which beats any name or link
FINDS_WITHIN = QueryBoost.NAMED * FieldBoost.TITLE - 1  # a line that is only a part of the question
MENTIONED = (QueryBoost.ALERT * FieldBoost.MENTION, QueryBoost.RUNBOOK * FieldBoost.MENTION)

Keep = Callable[[int, str], bool]  # whether a skill may be shown, by its index's position and its name


def exact_matches(snapshots: Sequence[Snapshot], text: str, pasted: Pasted) -> dict[DocId, int]:
    """The skills that a person's message calls for."""
    found = _by_name(snapshots, queried_names(text, pasted))
    if any(snapshot.finds for snapshot in snapshots):
        titles = [text, text.lstrip().partition("\n")[0], *pasted.possible_names]
        titles += [title for alert in pasted.alerts for title in alert.titles]
        _add_finds(found, snapshots, finds.Asked(titles, text, is_alert=pasted.certain))
    return found


def runbooks_of(indexes: Sequence[Index], firing: Firing, keep: Keep) -> list[str]:
    """The skill with the best claim to an alert, or the few whose claims are equal. Nothing else in it counts."""
    snapshots = [index.snapshot for index in indexes]
    names = alert_names(firing)
    names |= {name: boost for name, boost in linked_names(firing.text).items() if boost >= QueryBoost.RUNBOOK}
    found = _by_name(snapshots, {name: boost for name, boost in names.items() if name})
    _add_finds(found, snapshots, finds.Asked(firing.titles, is_alert=firing.certain))
    names_of = {doc: snapshots[doc >> SLOT_BITS].names[doc & SLOT_MASK] for doc in found}
    claims = {name: found[doc] for doc, name in names_of.items() if keep(doc >> SLOT_BITS, name)}
    surest = max(claims.values(), default=0)
    best = sorted(name for name, sure in claims.items() if sure == surest)
    return [] if len(best) > 1 and surest in MENTIONED else best[:SHARED_BY]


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
