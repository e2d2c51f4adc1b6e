"""The flags on skills. A flag belongs to a text, and waits whenever that is live, until an approver dismisses it."""

from collections.abc import Collection
from dataclasses import replace
from secrets import token_hex

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from state.db import tables
from state.db.prepared import Prepared
from state.records import approvals, audit, revisions
from state.records.approval_kinds import DORMANT, Flag, Status
from state.records.approvals import WAITING

_columns = tables.approvals.c
_IS_WAITING = WAITING & (_columns.kind == Flag.kind)
_COUNT = Prepared(
    select(func.count()).where(_IS_WAITING, _columns.scope == bindparam("scope"), _columns.name == bindparam("name"))
)


def waiting(connection: Connection, scope: str, name: str | None = None) -> list[Flag]:
    """The flags that wait on a skill, or on any skill of the scope, latest first."""
    return approvals.where(connection, Flag, WAITING, _on(scope, name))[::-1]


def all_waiting(connection: Connection) -> frozenset[tuple[str, str]]:
    """The scope and the id of every flag that waits."""
    return frozenset(map(tuple, connection.execute(select(_columns.scope, _columns.id).where(_IS_WAITING))))


def count(connection: Connection, scope: str, name: str) -> int:
    """How many flags wait on a skill."""
    return _COUNT.scalar(connection, {"scope": scope, "name": name}) or 0


def on_card(connection: Connection, card: str) -> list[Flag]:
    """The flags that share a card, latest first."""
    return approvals.where(connection, Flag, _columns.card == card)[::-1]


def in_news(connection: Connection, flag: Flag) -> list[Flag]:
    """The flags that ended or came back together with this one, latest first."""
    if not flag.news:
        return [flag]
    alike = approvals.where(connection, Flag, _on(flag.scope, flag.name), _columns.status == flag.status)
    return [each for each in reversed(alike) if each.news == flag.news]


def with_card(connection: Connection, flag: Flag, same_text: Collection[int]) -> Flag:
    """The flag with the card of its text's other flags, or a new one. A card stays behind at a move, as readers do."""
    on = (connection, flag.scope, flag.name)
    others = waiting(*on) if flag.status == Status.PENDING else _dormant(*on, same_text)
    card = next((each.card for each in others if each.card_scope == flag.scope), flag.id)
    return replace(flag, card=card, card_scope=flag.scope)


def end(connection: Connection, scope: str, name: str, status: Status, by: str, **values: object) -> int:
    """Ends all that wait on the skill, as one piece of news. Returns their number."""
    news, ended = token_hex(12), waiting(connection, scope, name)
    return sum(approvals.settle(connection, flag, status, by, news=news, **values) for flag in ended)


def reopen(connection: Connection, scope: str, name: str, same_text: Collection[int], revision: int) -> None:
    """Makes the flags on a text that is live again wait again. That is news only if their end was."""
    news = token_hex(12)

    def reopened(now: Flag) -> Flag:
        again = replace(now, status=Status.PENDING, decider=None, announced=False, news=news, revision=revision)
        return replace(again, reopened=now.announced or now.reopened) if now.status in DORMANT else now

    for flag in _dormant(connection, scope, name, same_text):
        if approvals.change(connection, flag, reopened):
            audit.record(connection, "reopened", flag.author, scope=scope, name=name)


def move(connection: Connection, old: tuple[str, str], scope: str, name: str) -> None:
    """Takes flags to where their skill's history has gone. Those of a deleted skill that had the old name stay."""
    left = {each.id for each in revisions.under_name(connection, *old)}
    for flag in approvals.where(connection, Flag, _on(*old)):
        if flag.revision not in left:
            approvals.amend(connection, flag, scope=scope, name=name)


def _dormant(connection: Connection, scope: str, name: str, texts: Collection[int]) -> list[Flag]:
    found = approvals.where(connection, Flag, _on(scope, name), _columns.status.in_(DORMANT))
    return [flag for flag in found if flag.revision in texts]


def _on(scope: str, name: str | None) -> ColumnElement[bool]:
    return (_columns.scope == scope) & (_columns.name == name) if name else _columns.scope == scope
