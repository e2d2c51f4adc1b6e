"""The history that someone may see from where they ask: that of their own scope, within its loadout."""

from app.access.permissions import DeniedError
from app.access.resolver import Access
from app.skills.library import Library
from app.skills.view import SkillView
from skills_store.names import is_name
from state.db.database import Database
from state.records import revisions
from state.records.revisions import Revision


def carries(access: Access, name: str) -> bool:
    return bool(access.reads) and (access.loadout is None or name in access.loadout)


async def past_of(
    database: Database, library: Library, access: Access, view: SkillView, name: str
) -> tuple[str, list[Revision]]:
    """The skill's name today, and all revisions under it. Raises `DeniedError` if they are kept elsewhere."""

    async def under(name: str) -> list[Revision]:
        is_ours = is_name(name) and carries(access, name)
        return await database.read(revisions.under_name, access.own.key, name) if is_ours else []

    past = await under(name)
    if not past and (moved := await library.moved(view, name)) and moved[0] == access.own.key and moved[1]:
        name, past = moved[1], await under(moved[1])
    if not past and name in view.skills:
        raise DeniedError(f"{name} is bundled or inherited, so its history is not kept here.")
    return name, past
