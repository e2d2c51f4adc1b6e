"""Ends a turn whose channel has lost a source or a tool while the model worked, or while a call waited."""

from app.access.permissions import DeniedError
from app.access.resolver import AccessResolver
from app.turn.progress import Turn


class LostRightError(DeniedError):
    """The message is the turn's last post."""


async def check_rights(turn: Turn, resolver: AccessResolver, *, runs_a_tool: bool = False) -> None:
    """Raises `LostRightError`, and drops from the turn what its last post would quote."""
    access, progress, setups = turn.access, turn.progress, resolver.permissions.setups
    if access.granted:
        await setups.refresh()
    scopes = {scope.key for scope in access.reads}
    progress.scopes |= scopes
    holds_lost = any(mark.rpartition("/")[0] in progress.scopes - scopes for mark in progress.holds)
    tools_lost = runs_a_tool and set(access.tools) - set(await resolver.tools_in(access.channel))  # a guest has joined
    if holds_lost or tools_lost or access.granted - setups.of(access.channel_key).granted:
        for each in (progress.read, progress.cautions, progress.outputs):
            each.clear()
        raise LostRightError("I stopped, because I have lost skills or tools here since I began. Please ask again.")
