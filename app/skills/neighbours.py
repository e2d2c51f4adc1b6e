"""What the library says about a change: the skill that a new one copies, and those that link to a deleted one."""

import asyncio

from app.skills.library import Library
from app.skills.view import SkillView
from skills_store.copies import copy_of, sketch_of
from skills_store.document import decode, parse

_NAMED = 4


async def near_copy(library: Library, view: SkillView, name: str, raw: bytes) -> tuple[str, ...]:
    others = {other: profile.sketch for other, profile in (await library.profiles(view)).items() if other != name}
    original = await asyncio.to_thread(lambda: copy_of(sketch_of(name, parse(decode(raw))), others))
    return (f"This is nearly the same as {original}. Compare the two, or change that one.",) if original else ()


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
