"""What to say of a skill or a revision that is not there."""

from collections.abc import Sequence

from sqlalchemy import Connection

from skills_store.names import nearest
from state.records import revisions
from state.records.revisions import Revision


def no_such_skill(name: str, names: Sequence[str]) -> str:
    close = nearest(name[:100], names)
    return f"There is no skill named {name[:100]}." + (f" Nearest: {', '.join(close)}." if close else "")


def was_moved(name: str, to: str | None) -> str:
    return f"{name} is now called {to}." if to else f"{name} was moved to another channel's skills."


def missing_from(connection: Connection, scope: str, name: str) -> str:
    """Where the skill went, or else the scope's nearest names."""
    if moved := revisions.moved_from(connection, scope).get(name):
        return was_moved(name, moved[1] if moved[0] == scope else None)
    return no_such_skill(name, [each for each, digest in revisions.digests(connection, scope).items() if digest])


def no_such_revision(name: str, number: int, history: Sequence[Revision]) -> str:
    have = f"Its latest is {history[-1].number}." if history else "It has no history here."
    return f"{name[:100]} has no revision {number}. {have}"
