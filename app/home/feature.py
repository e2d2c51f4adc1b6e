"""The Home tab's button, and its step on the clock."""

from app.feature import TICK_S, Feature, OnClick
from app.home.tab import Home, HomePage


class HomeFeature(Feature):
    def __init__(self, *, tab: Home) -> None:
        self.buttons = [OnClick(HomePage, show=lambda click, it: tab.show(click.user, it.page), in_place=True)]
        self.periodic = [(TICK_S, tab.refresh)]
