"""The history that someone may see from where they ask."""

from sqlalchemy import Connection

from app.access.permissions import DeniedError
from app.access.resolver import Access
from app.skills.view import SkillView
from skills_store.names import is_name
from skills_store.scopes import Scope
from state.records import revisions
from state.records.revisions import Revision


def carries(access: Access, scope: Scope, name: str) -> bool:
    return scope in access.reads and ((loadout := access.reads[scope]) is None or name in loadout)


def past_of(connection: Connection, access: Access, scope: Scope, view: SkillView, name: str) -> list[Revision]:
    """The scope's revisions under this name or its newer one. Raises `DeniedError` if they are kept elsewhere."""
    past = revisions.under_name(connection, scope.key, name) if is_name(name) else []
    if is_name(name) and not past and name not in view.skills:
        past = revisions.renamed_from(connection, scope.key, name)
    if past and carries(access, scope, past[-1].name):
        return past
    if name in view.skills:
        raise DeniedError(f"{name} is bundled or inherited, so its history is not kept here.")
    return []
