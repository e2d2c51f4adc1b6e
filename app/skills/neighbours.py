"""What the library says about a change: the skill it copies, the alerts it takes, and the links it breaks."""

import asyncio
from collections.abc import Container, Mapping, Sequence

from sqlalchemy import Connection

from app.skills.library import Library
from app.skills.view import SkillView
from skills_store.format.document import decode, parse
from skills_store.search.duplicates import copy_of, sketch_of
from skills_store.search.takeovers import Claims, Takeover, takeovers
from state.db.database import Database
from state.records import revisions
from state.records.revisions import Revision

_NAMED = 4


async def near_copy(library: Library, view: SkillView, name: str, raw: bytes) -> tuple[str, ...]:
    others = {other: profile.sketch for other, profile in (await library.profiles(view)).items() if other != name}
    original = await asyncio.to_thread(lambda: copy_of(sketch_of(name, parse(decode(raw))), others))
    return (f"This is nearly the same as {original}. Compare the two, or change that one.",) if original else ()


async def alerts_taken(
    view: SkillView,
    old: tuple[str, bytes | None],
    new: tuple[str, bytes],
    fired: Mapping[str, str | None],
    ignored: Container[str] = (),
) -> tuple[str, ...]:
    """Warnings of the alerts that a skill takes as its name and text change. The view may be from before or after."""
    before, after = await asyncio.to_thread(lambda: (Claims.of(*old), Claims.of(*new)))
    if not after.adds_to(before):
        return ()

    def in_view(position: int, name: str) -> bool:
        return name not in ignored and view.shows(position, name)

    found = await asyncio.to_thread(takeovers, before, after, await view.indexes(), in_view, fired)
    more = [f"It does the same to {len(found) - _NAMED} more alerts."] if found[_NAMED + 1 :] else []
    return (*map(_said, found[:_NAMED] if more else found), *more)


async def alerts_taken_by(
    database: Database, view: SkillView, made: Sequence[Revision], fired: Mapping[str, str | None]
) -> list[tuple[str, str]]:
    """Each skill's name and warning, for revisions that are in place. New skills lose nothing to one another."""
    added, found = {each.name for each in made if each.action == "create"}, []
    if view.skills.keys() <= added and not any(skills for _, skills in view.layers[1:]):  # as at a first sync
        return []
    for revision in (each for each in made if each.digest):
        name, (before, after) = revision.name, await database.read(texts_of, revision)
        renamed = revision.from_name if revision.from_scope == revision.scope else None
        old = (renamed, after) if renamed else (name, before)
        taken = await alerts_taken(view, old, (name, after or b""), fired, added)
        found += [(name, each) for each in (*(() if before else _hidden_by(view, name)), *taken)]
    return found


def texts_of(connection: Connection, revision: Revision) -> tuple[bytes | None, bytes | None]:
    """The skill's text before the revision, and after it."""
    before = revisions.content_before(connection, revision) if revision.base else None
    return before, revisions.content(connection, revision)


def _hidden_by(view: SkillView, name: str) -> tuple[str, ...]:
    """A warning if a new skill hides an inherited one. Chat refuses such a name, but git or an import can bring it."""
    hides = sum(name in skills for _, skills in view.layers) > 1
    return ("This hides the inherited skill of the same name, and takes its alerts.",) if hides else ()


def _said(taken: Takeover) -> str:
    alert, others = taken.alert[:80], ", ".join(taken.others)
    if set(taken.others) <= set(taken.runbooks):
        return f"This shares the alert {alert} with {others}: its card shows both."
    rest = "" if taken.runbooks else ", and leaves it with no runbook"
    return f"This takes the alert {alert} from {others}{rest}."


async def linking_to(library: Library, view: SkillView, name: str) -> tuple[str, ...]:
    if (cached := view.source_of(name)) is None:
        return ()
    profiles, pages = await library.profiles(view), await library.pages(cached)

    def linking() -> list[str]:
        near = (other for other in profiles if other != name and view.source_of(other) is cached)
        return [it for it in near if any(pages.resolve(link, it, view.skills) == name for link in profiles[it].links)]

    names = await asyncio.to_thread(linking)
    lines = (names[at : at + _NAMED] for at in range(0, len(names), _NAMED))  # a warning is short
    return tuple(f"This breaks the link to it in {', '.join(each)}." for each in lines)
