"""The Home tab, put together."""

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.chat.vocabulary import Chat, Directory
from app.feature import TICK_S, Feature, OnClick
from app.health.feature import HealthFeature
from app.home.tab import Home, HomePage
from app.screens.feature import ScreensFeature
from app.settings import Settings
from app.skills.library import Library
from state.db.database import Database


class HomeFeature(Feature):
    def __init__(
        self,
        *,
        settings: Settings,
        database: Database,
        chat: Chat,
        directory: Directory,
        permissions: Permissions,
        resolver: AccessResolver,
        library: Library,
        screens: ScreensFeature,
        health: HealthFeature,
    ) -> None:
        self.tab = home = Home(
            settings=settings,
            database=database,
            chat=chat,
            directory=directory,
            permissions=permissions,
            resolver=resolver,
            library=library,
            proposals=screens.proposal_pages,
            health=health.pages,
        )
        turn_page = OnClick(HomePage, show=lambda click, it: home.show(click.user, it.page), in_place=True)
        self.buttons = [turn_page]
        self.periodic = [(TICK_S, home.refresh)]
