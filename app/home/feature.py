"""The Home tab's buttons, and its step on the clock."""

from app.feature import TICK_S, Feature, OnClick
from app.home.runs import TickOffAtHome
from app.home.tab import Home, HomePage
from app.runs.clicks import Clicks


class HomeFeature(Feature):
    def __init__(self, *, tab: Home, clicks: Clicks) -> None:
        self.buttons = [
            OnClick(HomePage, show=lambda click, it: tab.show(click.user, it.page), in_place=True),
            OnClick(TickOffAtHome, clicks.close, lambda click, _: tab.show_after(click), in_place=True),
        ]
        self.periodic = [(TICK_S, tab.refresh)]
