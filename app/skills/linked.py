"""What an alert, or a message with a link, leads to among the skills in view."""

import asyncio
from functools import partial

from app.skills.library import Library
from app.skills.view import SkillView
from skills_store.markdown.outline import Outline, Section
from skills_store.search.alert_sections import section_for, section_named
from skills_store.search.alerts import Firing, linking_part, pasted_in
from skills_store.search.index import exact
from skills_store.search.linked import NO_LINKS, Linked, addresses_in, linked

_LOOKED_AT = 60_000
_AT_ONCE = 1_000  # characters that take less time to scan than to hand to a thread


async def linked_skills(library: Library, view: SkillView, text: str) -> Linked:
    """The skills whose source files the text's links lead to."""
    text = text[:_LOOKED_AT]
    if len(text) <= _AT_ONCE and not addresses_in(text):
        return NO_LINKS
    addresses = await asyncio.to_thread(
        lambda: addresses_in(text) and addresses_in(linking_part(text, pasted_in(text)))
    )
    if not addresses:
        return NO_LINKS
    scopes = [await library.pages(cached) for cached, _ in view.layers]
    return await asyncio.to_thread(linked, addresses, scopes, view.shows)


async def runbooks_of(library: Library, view: SkillView, alert: Firing) -> list[str]:
    links = await linked_skills(library, view, alert.text)
    return await asyncio.to_thread(exact.runbooks_of, await view.indexes(), alert, view.shows, links)


async def alerts_section(
    library: Library, view: SkillView, alert: Firing, name: str, outline: Outline
) -> Section | None:
    """The alert's section of a skill. That is the opening if all of it is the alert's, and None if none surely is."""
    links = await linked_skills(library, view, alert.text)
    indexes = await view.indexes()
    is_common, is_claimed = partial(exact.is_common_heading, indexes), exact.is_claimed(indexes, alert, name)
    return await asyncio.to_thread(section_for, outline, name, alert, links, is_common, is_claimed=is_claimed)


async def messages_section(library: Library, view: SkillView, text: str, name: str, outline: Outline) -> Section | None:
    """As `alerts_section`, for a message. If it quotes no alert of this skill, the opening means that it names none."""
    text = text[:_LOOKED_AT]
    pasted = await asyncio.to_thread(pasted_in, text)
    for alert in pasted.alerts if pasted.certain else ():
        if name in await runbooks_of(library, view, alert):
            return await alerts_section(library, view, alert, name, outline)
    return await asyncio.to_thread(section_named, outline, name, text, await linked_skills(library, view, text))
