"""The routes by which a token proposes a change, and learns what became of it."""

from dataclasses import asdict

from aiohttp import web
from pydantic import TypeAdapter, ValidationError

from adapters.api.gate import PRIVATE, Gate, refusal
from app.skills.edits import Refused, Unchanged
from app.terminal.laptop_edits import LaptopEdits, LaptopFile
from app.terminal.proposals import ProposalStatus, TerminalProposals
from app.terminal.tokens import Grant
from skills_store.format.document import MAX_FILE_BYTES
from skills_store.problems import UnusableError

_MOST_BYTES = 3 * MAX_FILE_BYTES  # the largest file, with JSON's escapes
_FILE = TypeAdapter(LaptopFile)


def routes(gate: Gate, edits: LaptopEdits, proposals: TerminalProposals) -> list[web.RouteDef]:
    async def propose(request: web.Request, grant: Grant) -> web.StreamResponse:
        try:
            file = _FILE.validate_json(await request.clone(client_max_size=_MOST_BYTES).read())
            edit, left_out = await edits.as_change(grant, file)
        except web.HTTPRequestEntityTooLarge:
            return refusal(413, f"The request is over the limit of {_MOST_BYTES:,} bytes.")
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "its top"
            return refusal(400, f"The request is wrong at {where}: {first['msg']}.")
        except UnusableError as error:
            return refusal(422, str(error))
        match await proposals.propose(grant.access, edit, file.reason):
            case Refused(reason):
                return refusal(422, reason)
            case Unchanged():
                return web.json_response({"status": "unchanged", "left_out": left_out}, headers=PRIVATE)
            case ProposalStatus() as made:
                return web.json_response(asdict(made) | {"left_out": left_out}, headers=PRIVATE)

    async def status(request: web.Request, grant: Grant) -> web.StreamResponse:
        if found := await proposals.standing(grant.access, request.match_info["id"]):
            return web.json_response(asdict(found), headers=PRIVATE)
        return refusal(404, "You have no such proposal here. One that was not approved is forgotten after 30 days.")

    return [
        web.post("/api/proposals", gate.guarded(propose, proposes=True)),
        web.get("/api/proposals/{id:[0-9a-f]+}", gate.guarded(status), allow_head=False),
    ]
