"""The section that a message calls for by saying its heading, and little else. Every call blocks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from app.turn.lookup.wording import without_steps
from skills_store.markdown.outline import Outline, Section
from skills_store.search.alert_sections import IsCommon
from skills_store.search.index import Index, Match
from skills_store.search.index.exact import is_common_heading
from skills_store.search.index.query import ends
from skills_store.search.words import stems_in

_OTHER_WORDS = 2  # as in "show me the … section"
_FEW = 0.03  # as a share of skills


def by_heading(found: Match, text: str, indexes: Sequence[Index]) -> Match:
    """A match that was in doubt, with a long page first if the text says one of its headings.

    The page is given if the text's other words name no subject, as "kafka" does in "kafka replication flapping".
    """
    said, is_common = set(stems_in(ends(text))), partial(is_common_heading, indexes)
    for hit in () if found.given else found.hits:
        if headings := [each for each in hit.path if _says(said, each) and _is_distinct(each, is_common)]:
            others = tuple(name for name in found.close if name != hit.name)
            if _are_ordinary(said - set(stems_in(" ".join([hit.name, *headings]))), indexes):
                return replace(found, given=hit.name, close=others)
            return replace(found, close=(hit.name, *others))
    return found


def section_said(
    text: str, name: str, outline: Outline, is_common: IsCommon, near: Section | None = None, rivals: Iterable[str] = ()
) -> Section | None:
    """The section whose heading the text says, unless it also has a word from the name of a rival skill.

    Among other words, a heading must be distinct, or be below or beside the section that the thread is `near`.
    """
    said, titled = set(stems_in(ends(text))), set(stems_in(f"{name} {outline.title}"))
    foreign = said & set(stems_in(" ".join(rivals))) - titled
    below = {each.number for each in outline.within(near)} if near else set()
    claims = []
    for each in outline.listed:
        own = set(stems_in(each.heading))
        is_beside = near and each.path[:-1] == near.path[: len(each.path) - 1]
        is_said = _says(said - (titled - own), each.heading) and foreign <= own and not own <= titled
        is_alone = not near and said - titled <= own
        if is_said and (is_alone or each.number in below or is_beside or _is_distinct(each.heading, is_common)):
            claims.append(((len(own), each.number in below), each))
    surest = max((claim for claim, _ in claims), default=None)
    best = [each for claim, each in claims if claim == surest]
    return best[0] if len(best) == 1 else None


def _says(said: set[str], heading: str) -> bool:
    own = set(stems_in(without_steps(heading)))
    return bool(own) and own <= said and len(said - own) <= max(_OTHER_WORDS, len(own))


def _is_distinct(heading: str, is_common: IsCommon) -> bool:
    """Whether it names one subject wherever it is said, as `Replication flapping` does and `Fix` does not."""
    return len(set(stems_in(heading))) > 1 and not is_common(heading)


def _are_ordinary(terms: set[str], indexes: Sequence[Index]) -> bool:
    """Whether many skills have each of these words, and hardly any of them has it in its name."""
    snapshots = [index.snapshot for index in indexes]
    names = [set(stems_in(name)) for each in snapshots for name in each.names.values()]
    holders = {term: sum(end - start for _, start, end in (each.find(term) for each in snapshots)) for term in terms}
    return all(
        count >= _FEW * len(names) and sum(term in name for name in names) <= _FEW * count
        for term, count in holders.items()
    )
