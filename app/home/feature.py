"""The Home tab, put together."""

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.chat.vocabulary import Chat, Directory
from app.feature import TICK_S, Feature, OnClick
from app.health.pages import HealthPages
from app.home.tab import Home, HomePage
from app.screens.proposals import ProposalPages
from app.settings import Settings
from app.skills.library import Library
from state.db.database import Database


def build(
    *,
    settings: Settings,
    database: Database,
    chat: Chat,
    directory: Directory,
    permissions: Permissions,
    resolver: AccessResolver,
    library: Library,
    proposal_pages: ProposalPages,
    health_pages: HealthPages,
) -> tuple[Feature, Home]:
    home = Home(
        settings=settings,
        database=database,
        chat=chat,
        directory=directory,
        permissions=permissions,
        resolver=resolver,
        library=library,
        proposals=proposal_pages,
        health=health_pages,
    )
    turn_page = OnClick(HomePage, show=lambda click, it: home.show(click.user, it.page), in_place=True)
    return Feature(buttons=[turn_page], periodic=[(TICK_S, home.refresh)]), home
