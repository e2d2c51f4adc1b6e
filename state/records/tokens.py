"""Tokens for the skills API. Only a token's hash is kept."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, delete, insert, select

from state.db.tables import tokens
from state.records import audit


@dataclass(frozen=True, slots=True)
class Token:
    id: str
    owner: str
    channel: str
    scope: str
    at: float
    expires_at: float
    proposes: bool = False


_TOKENS = select(*(tokens.c[field] for field in Token.__slots__))


def add(connection: Connection, token: Token, digest: str) -> None:
    connection.execute(insert(tokens), {**asdict(token), "digest": digest})
    detail = f"token {token.id}" + ", which can propose" * token.proposes
    audit.record(connection, "token_issued", token.owner, scope=token.scope, detail=detail)


def find(connection: Connection, digest: str, now: float) -> Token | None:
    row = connection.execute(_TOKENS.where(tokens.c.digest == digest, tokens.c.expires_at > now)).first()
    return None if row is None else Token(*row)


def live(connection: Connection, now: float, owner: str | None) -> list[Token]:
    """One person's tokens, or with no owner everybody's. Newest first."""
    query = _TOKENS.where(tokens.c.expires_at > now).order_by(tokens.c.at.desc())
    return [Token(*row) for row in connection.execute(query.where(tokens.c.owner == owner) if owner else query)]


def revoke(connection: Connection, chosen: list[Token], actor: str) -> None:
    for token in chosen:
        if connection.execute(delete(tokens).where(tokens.c.id == token.id)).rowcount:
            detail = f"token {token.id} of {token.owner}"
            audit.record(connection, "token_revoked", actor, scope=token.scope, detail=detail)
