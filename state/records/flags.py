"""The flags on skills. A flag belongs to a text, and waits whenever that is live, until an approver dismisses it."""

from collections.abc import Collection
from secrets import token_hex

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, update

from state.db.tables import flags, revisions
from state.records import approvals, audit
from state.records.approvals import Flag, Status

DORMANT = (Status.FIXED, Status.DELETED)  # its text is not live just now

_waiting = approvals.is_waiting(flags)
_COUNT = select(func.count()).where(_waiting, flags.c.scope == bindparam("scope"), flags.c.name == bindparam("name"))


def waiting(connection: Connection, scope: str, name: str | None = None) -> list[Flag]:
    """The latest first."""
    return _latest_first(connection, _waiting, _on(scope, name))


def on_card(connection: Connection, card: str) -> list[Flag]:
    """The latest first."""
    return _latest_first(connection, flags.c.card == card)


def in_news(connection: Connection, flag: Flag) -> list[Flag]:
    """Those that ended or came back together with this one."""
    return _latest_first(connection, flags.c.news == flag.news, flags.c.status == flag.status) if flag.news else [flag]


def card_for(connection: Connection, flag: Flag, same_text: Collection[int]) -> str:
    """The card of that text's other flags, or a new one. A card stays behind at a move, since its readers do."""
    its_text = _waiting if flag.status == Status.PENDING else flags.c.status.in_(DORMANT) & _about(same_text)
    found = connection.scalars(select(flags.c.card).where(_on(flag.scope, flag.name), its_text).distinct())
    return next((card for card in found if card_is_in(card, flag.scope)), f"{flag.scope} {flag.id}")


def card_is_in(card: str, scope: str) -> bool:
    return card.startswith(f"{scope} ")


def count(connection: Connection, scope: str, name: str) -> int:
    return connection.scalar(_COUNT, {"scope": scope, "name": name}) or 0


def end(connection: Connection, scope: str, name: str, status: Status, by: str, **values: object) -> int:
    """Ends all that wait on the skill, as one piece of news. Gives their number."""
    news, ended = token_hex(12), waiting(connection, scope, name)
    return sum(approvals.settle(connection, flag, status, by, news=news, **values) for flag in ended)


def reopen(connection: Connection, scope: str, name: str, same_text: Collection[int], revision: int) -> None:
    """Their text is live again. That is news only if their end was."""
    dormant = update(flags).where(_on(scope, name), flags.c.status.in_(DORMANT), _about(same_text))
    back = {"status": Status.PENDING, "decider": None, "announced": False, "news": token_hex(12), "revision": revision}
    reopened = dormant.values(**back, reopened=flags.c.announced | flags.c.reopened)
    for author in connection.scalars(reopened.returning(flags.c.author)).all():
        audit.record(connection, "reopened", author, scope=scope, name=name)


def move(connection: Connection, old: tuple[str, str], scope: str, name: str) -> None:
    """After its history. Those of a deleted skill that had the old name stay there, as its revisions do."""
    left = select(revisions.c.id).where(revisions.c.id == flags.c.revision, revisions.c.scope == old[0])
    stays = left.where(revisions.c.name == old[1]).exists()
    connection.execute(update(flags).where(_on(*old), ~stays).values(scope=scope, name=name))


def _latest_first(connection: Connection, *conditions: ColumnElement[bool]) -> list[Flag]:
    return sorted(approvals.where(connection, Flag, *conditions), key=lambda flag: -flag.at)


def _about(texts: Collection[int]) -> ColumnElement[bool]:
    return flags.c.revision.in_(texts)


def _on(scope: str, name: str | None) -> ColumnElement[bool]:
    return (flags.c.scope == scope) & (flags.c.name == name) if name else flags.c.scope == scope
