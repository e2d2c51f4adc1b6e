"""What every request to the skills API passes first: its token, the rate limit, and its owner's access in Slack."""

from collections.abc import Awaitable, Callable, Mapping

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from app.access.permissions import DeniedError
from app.chat.vocabulary import ChatUnavailableError
from app.terminal.tokens import Grant, Tokens
from app.work.rate import RateLimit
from state.errors import DatabaseError

BURST, PER_MINUTE = 60, 20
WRONG_BURST, WRONG_PER_MINUTE = 30, 10
PRIVATE = {"Cache-Control": "private, no-store", "X-Content-Type-Options": "nosniff"}

Route = Callable[[web.Request, Grant], Awaitable[web.StreamResponse]]

_READ_ONLY = "This token can only read. For one that can propose, run /skillbook connect propose in the Slack channel."


class Gate:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        # Two limits, so that wrong tokens cannot lock out good ones that come through the same proxy.
        self._by_token = RateLimit(BURST, PER_MINUTE)
        self._by_address = RateLimit(WRONG_BURST, WRONG_PER_MINUTE)

    def guarded(self, route: Route, *, proposes: bool = False, counted_apart: bool = False) -> Handler:
        """The route behind the gate. One that is `counted_apart` has its own rate limit, and spares the token's."""

        async def handle(request: web.Request) -> web.StreamResponse:
            scheme, _, secret = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
            try:
                token = await self._tokens.find(secret.strip()) if scheme.lower() == "bearer" else None
                caller = token and token.id + request.path * counted_apart
                if wait := self._by_token.wait(caller) if caller else self._by_address.wait(request.remote or ""):
                    return refusal(429, "Too many requests.", {"Retry-After": str(wait)})
                if token is None:
                    return refusal(401, "The token is wrong, expired or revoked.", {"WWW-Authenticate": "Bearer"})
                if proposes and not token.proposes:
                    return refusal(403, _READ_ONLY)
                return await route(request, await self._tokens.verify(token, fresh=proposes))
            except (ChatUnavailableError, DatabaseError):
                return refusal(503, "The token cannot be checked just now.", {"Retry-After": "10"})
            except DeniedError as denial:
                return refusal(403, str(denial) if proposes else "The token is not allowed to read any more.")

        return handle


def refusal(status: int, error: str, headers: Mapping[str, str] | None = None) -> web.Response:
    return web.json_response({"error": error}, status=status, headers={**PRIVATE, **(headers or {})})
