"""The read-only skills API. A token names its own scope, so there is no other channel to ask for."""

import asyncio
import hashlib
import json
import os
import tarfile
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

from aiohttp import hdrs, web

from adapters.api.rate import RateLimit
from app.access.permissions import DeniedError
from app.chat.vocabulary import ChatUnavailableError
from app.exchange.tokens import Grant, SentSkill, Tokens
from skills_store.document import digest
from state.errors import DatabaseError

BURST, PER_MINUTE = 60, 20
WRONG_BURST, WRONG_PER_MINUTE = 30, 10

Send = Callable[[web.Request, Grant], Awaitable[web.StreamResponse]]

_CHUNK = 256 * 1024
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

    async def granted(send: Send, request: web.Request) -> web.StreamResponse:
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
        return await send(request, grant)

    async def skills(request: web.Request) -> web.StreamResponse:
        return await granted(_send, request)

    async def files(request: web.Request) -> web.StreamResponse:
        return await granted(_send_files, request)

    return [web.get("/api/skills", skills, allow_head=False), web.post("/api/files", files)]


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
        async for batch in grant.texts():
            entries = [_entry(grant, skill) for skill in batch]
            await response.write(((", " if sent and entries else "") + ", ".join(entries)).encode())
            sent |= {skill.name: digest(skill.raw) for skill in batch}
        # A skill may have changed since the ETag went out, so the version of what was really sent comes last.
        await response.write_eof(f'], "version": "{_version(grant, sent)}"}}'.encode())
    return response


async def _send_files(request: web.Request, grant: Grant) -> web.StreamResponse:
    """Many in one request, for the rate limit's sake. The body has a digest a line."""
    wanted = set((await request.read()).decode(errors="replace").split())
    response = web.StreamResponse(headers={**_PRIVATE, "Content-Type": "application/x-tar"})
    with suppress(ConnectionError):
        await response.prepare(request)
        for path in grant.paths(wanted):
            with suppress(FileNotFoundError), await asyncio.to_thread(path.open, "rb") as file:  # or it was purged
                member = tarfile.TarInfo(path.name)
                member.size = os.fstat(file.fileno()).st_size
                await response.write(member.tobuf())
                while chunk := await asyncio.to_thread(file.read, _CHUNK):
                    await response.write(chunk)
                await response.write(bytes(-member.size % tarfile.BLOCKSIZE))
        await response.write_eof(bytes(2 * tarfile.BLOCKSIZE))
    return response


def _entry(grant: Grant, skill: SentSkill) -> str:
    files = {path: file._asdict() for path, file in grant.supporting.get(skill.name, {}).items()}
    more = {key: value for key, value in (("files", files), ("links", skill.links)) if value}
    return json.dumps({"name": skill.name, "text": skill.raw.decode(errors="replace"), **more})


def _version(grant: Grant, digests: Mapping[str, str]) -> str:
    whole = json.dumps([grant.scope, grant.label, digests, grant.supporting], sort_keys=True)
    return hashlib.sha256(whole.encode()).hexdigest()[:32]


def _refuse(status: int, headers: dict[str, str]) -> web.Response:
    return web.json_response({"error": _REFUSALS[status]}, status=status, headers=_PRIVATE | headers)
