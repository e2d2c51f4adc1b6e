"""The routes that read skills. A token names its own scope, so there is no other channel to ask for."""

import asyncio
import hashlib
import json
import os
import tarfile
from collections.abc import Mapping
from contextlib import suppress

from aiohttp import web

from adapters.api.gate import PRIVATE, Gate
from app.terminal.tokens import Grant, SentSkill, Tokens
from skills_store.format.document import digest

_CHUNK = 256 * 1024


def routes(gate: Gate, tokens: Tokens) -> list[web.RouteDef]:
    async def count_read(request: web.Request, grant: Grant) -> web.StreamResponse:
        if cautions := await tokens.count_read(grant, (await request.read()).decode(errors="replace").strip()):
            return web.json_response({"cautions": cautions}, headers=PRIVATE)
        return web.Response(status=204, headers=PRIVATE)

    return [
        web.get("/api/skills", gate.guarded(_send), allow_head=False),
        web.post("/api/files", gate.guarded(_send_files)),
        web.post("/api/reads", gate.guarded(count_read, counted_apart=True)),
    ]


async def _send(request: web.Request, grant: Grant) -> web.StreamResponse:
    version = _version(grant, {name: skill.digest for name, skill in grant.view.skills.items()})
    headers = {**PRIVATE, "ETag": f'W/"{version}"'}  # weak, because the body may be compressed
    if any(tag.value in (version, "*") for tag in request.if_none_match or ()):
        return web.Response(status=304, headers=headers)

    response = web.StreamResponse(headers={**headers, "Content-Type": "application/json"})
    response.enable_compression()
    sent: dict[str, str] = {}
    with suppress(ConnectionError):  # the client went away
        await response.prepare(request)
        renamed = {old: name for old, name in grant.pages.renamed.items() if name in grant.view.skills}
        head = {"scope": grant.scope, "channel": grant.label, **_given(proposes=grant.proposes, renamed=renamed)}
        await response.write(f'{json.dumps(head)[:-1]}, "skills": ['.encode())
        async for batch in grant.texts():
            entries = [_entry(grant, skill) for skill in batch]
            await response.write(((", " if sent and entries else "") + ", ".join(entries)).encode())
            sent |= {skill.name: digest(skill.raw) for skill in batch}
        # A skill may have changed since the ETag went out, so the version of what was really sent comes last.
        await response.write_eof(f'], "version": "{_version(grant, sent)}"}}'.encode())
    return response


async def _send_files(request: web.Request, grant: Grant) -> web.StreamResponse:
    """A tar of the files whose digests are in the body, one a line: many at once, for the rate limit's sake."""
    wanted = set((await request.read()).decode(errors="replace").split())
    response = web.StreamResponse(headers={**PRIVATE, "Content-Type": "application/x-tar"})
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
    text = skill.raw.decode(errors="replace")
    return json.dumps({"name": skill.name, "text": text, **_given(files=files, links=skill.links)})


def _given(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value}


def _version(grant: Grant, digests: Mapping[str, str]) -> str:
    whole = json.dumps([grant.scope, grant.label, digests, grant.supporting], sort_keys=True)
    return hashlib.sha256(whole.encode()).hexdigest()[:32]
