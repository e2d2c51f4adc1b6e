"""The read-only skills API. A token names its own scope, so there is no other channel to ask for."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress

from aiohttp import hdrs, web

from adapters.api.rate import RateLimit
from app.access.permissions import DeniedError
from app.chat.vocabulary import ChatUnavailableError
from app.exchange.tokens import Grant, Tokens
from skills_store.document import digest
from state.errors import DatabaseError

# Each good request asks Slack where its owner is, and Slack allows about 50 of those a minute.
BURST, PER_MINUTE = 60, 20
WRONG_BURST, WRONG_PER_MINUTE = 30, 10

_PRIVATE = {"Cache-Control": "private, no-store", "X-Content-Type-Options": "nosniff"}
_REFUSALS = {
    401: "The token is wrong, expired or revoked.",
    403: "The token is not allowed to read any more.",
    429: "Too many requests.",
    503: "The token cannot be checked just now.",
}


def routes(tokens: Tokens) -> list[web.RouteDef]:
    # Two limits, so that wrong tokens cannot lock out good ones that come through the same proxy.
    by_token, by_address = RateLimit(BURST, PER_MINUTE), RateLimit(WRONG_BURST, WRONG_PER_MINUTE)

    async def skills(request: web.Request) -> web.StreamResponse:
        scheme, _, secret = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        try:
            token = await tokens.find(secret.strip()) if scheme.lower() == "bearer" else None
            if wait := by_token.wait(token.id) if token else by_address.wait(request.remote or ""):
                return _refuse(429, {"Retry-After": str(wait)})
            if token is None:
                return _refuse(401, {"WWW-Authenticate": "Bearer"})
            grant = await tokens.verify(token)
        except (ChatUnavailableError, DatabaseError):
            return _refuse(503, {"Retry-After": "10"})
        except DeniedError:
            return _refuse(403, {})
        return await _send(request, grant)

    return [web.get("/api/skills", skills, allow_head=False)]


async def _send(request: web.Request, grant: Grant) -> web.StreamResponse:
    version = _version(grant, {name: skill.digest for name, skill in grant.view.skills.items()})
    headers = {**_PRIVATE, "ETag": f'W/"{version}"'}  # weak, because the body may be compressed
    if any(tag.value in (version, "*") for tag in request.if_none_match or ()):
        return web.Response(status=304, headers=headers)

    response = web.StreamResponse(headers={**headers, "Content-Type": "application/json"})
    response.enable_compression()
    sent: dict[str, str] = {}
    with suppress(ConnectionError):  # the client went away
        await response.prepare(request)
        head = f'{{"scope": {json.dumps(grant.scope)}, "channel": {json.dumps(grant.label)}, "skills": ['
        await response.write(head.encode())
        async for files in grant.files():
            entries = [json.dumps({"name": name, "text": raw.decode(errors="replace")}) for name, raw in files]
            await response.write(((", " if sent and entries else "") + ", ".join(entries)).encode())
            sent |= {name: digest(raw) for name, raw in files}
        # A skill may have changed since the ETag went out, so the version of what was really sent comes last.
        await response.write_eof(f'], "version": "{_version(grant, sent)}"}}'.encode())
    return response


def _version(grant: Grant, digests: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps([grant.scope, grant.label, digests], sort_keys=True).encode()).hexdigest()[:32]


def _refuse(status: int, headers: dict[str, str]) -> web.Response:
    return web.json_response({"error": _REFUSALS[status]}, status=status, headers=_PRIVATE | headers)
