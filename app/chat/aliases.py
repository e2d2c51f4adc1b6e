"""A channel's first id stays its key; an id that it is given later is an alias."""

from collections.abc import Callable

from sqlalchemy import Connection

from skills_store.scopes import Scope
from state.records import channels


class Aliases:
    def __init__(self, team: Callable[[], str] = str) -> None:
        self._team = team
        self._first: dict[str, str] = {}

    def load(self, connection: Connection) -> None:
        self._first = channels.all_aliases(connection)

    def first(self, channel: str) -> str:
        return self._first.get(channel, channel)

    def ids(self, channel: str) -> list[str]:
        """Every id of the channel, oldest first."""
        first = self.first(channel)
        return [first, *(alias for alias, key in self._first.items() if key == first)]

    def current(self, channel: str) -> str:
        return self.ids(channel)[-1]

    def scope(self, scope: Scope | str) -> Scope:
        """The scope under its channel's first id. Settings may give a channel's id in place of its scope."""
        if isinstance(scope, str):
            return Scope.channel(self._team(), self.first(scope))
        if first := self._first.get(scope.channel_id or ""):
            return Scope.parse(f"{scope.key.rpartition('/')[0]}/{first}")
        return scope
