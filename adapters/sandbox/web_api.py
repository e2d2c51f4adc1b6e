"""The HTTP side of the Web API: tokens, arguments, faults, and the record of what was refused."""

import asyncio
import secrets
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import web

from adapters.sandbox.api_state import ApiState
from adapters.sandbox.errors import SlackError
from adapters.sandbox.faults import Fault
from adapters.sandbox.file_types import CANVAS, file_type
from adapters.sandbox.methods import METHODS, chat, files
from adapters.sandbox.records import Json

LARGEST_REQUEST = 32 * 1024 * 1024
# Slack acts on these or limits them. To pass over one would be to judge a call that was not made.
_UNSUPPORTED = ("delete_original", "loading_messages", "markdown_text", "reply_broadcast", "snippet_type")


@dataclass(frozen=True)
class ApiCall:
    method: str
    args: Json = field(repr=False)
    error: str = ""
    detail: str = ""
    at: float = field(default_factory=time.monotonic, repr=False)


class ApiServer:
    def __init__(self, backend: ApiState) -> None:
        self.bot_token = f"xoxb-{secrets.token_hex(16)}"
        self.app_token = f"xapp-{secrets.token_hex(16)}"
        self.calls: Counter[str] = Counter()
        self.recent: deque[ApiCall] = deque(maxlen=1000)
        self.refused: list[ApiCall] = []
        self.downloads: list[str] = []
        self._backend = backend

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route("*", "/slack/api/{method}", self._method),
            web.post("/slack/respond/{key}", self._respond),
            web.post("/slack/upload/{key}", self._upload),
            web.get("/slack/files/{key}", self._download),
            web.get("/slack/moved/{key}", self._download),
            web.get("/slack/signin", self._sign_in),
        ]

    def refuse(self, method: str, args: Json, error: SlackError) -> None:
        self.refused.append(ApiCall(method, args, error.code, error.detail))

    async def _method(self, request: web.Request) -> web.Response:
        name, args = request.match_info["method"], await _arguments(request)
        token = args.pop("token", "")
        token = _bearer(request) or token

        def run() -> web.Response:
            if name not in METHODS:
                raise SlackError("unknown_method")
            self._authenticate(name, token)
            method = METHODS[name]
            if method.scope:
                self._backend.need(method.scope)
            if missing := [key for key in method.required.split() if args.get(key) in (None, "")]:
                raise SlackError("invalid_arguments", f"missing required field: {missing[0]}")
            answer = {"ok": True, **method.run(self._backend, args)}
            return web.json_response(answer, headers={"x-oauth-scopes": ",".join(self._backend.scopes)})

        return await self._serve(request, name, args, run, refusal_status=200)

    async def _respond(self, request: web.Request) -> web.Response:
        args = await _arguments(request)

        def run() -> web.Response:
            chat.respond(self._backend, request.match_info["key"], args)
            return web.Response(text="ok")

        return await self._serve(request, "response_url", args, run)

    async def _upload(self, request: web.Request) -> web.Response:
        content = await request.clone(client_max_size=LARGEST_REQUEST).read()

        def run() -> web.Response:
            files.receive(self._backend, request.match_info["key"], content)
            return web.Response(text=f"OK - {len(content)}")

        return await self._serve(request, "upload", {}, run)

    async def _download(self, request: web.Request) -> web.Response:
        key, elsewhere = request.match_info["key"], self._backend.faults.redirect_downloads
        moved = f"/slack/moved/{key}"

        def run() -> web.Response:
            if _bearer(request) != self.bot_token or "files:read" not in self._backend.scopes:
                return web.Response(status=302, headers={"Location": "/slack/signin"})
            if elsewhere and request.path != moved:
                return web.Response(status=302, headers={"Location": moved if elsewhere is True else elsewhere})
            file = self._backend.file(key)
            kind = file_type(file.name)
            self.downloads.append(file.name)
            return web.Response(body=file.content, content_type="text/html" if kind is CANVAS else kind.mimetype)

        return await self._serve(request, "download", dict(request.match_info), run)

    async def _sign_in(self, request: web.Request) -> web.Response:
        return web.Response(text="<!DOCTYPE html><html><title>Sign in</title></html>", content_type="text/html")

    def _authenticate(self, method: str, token: str) -> None:
        if not token:
            raise SlackError("not_authed")
        if token not in (self.bot_token, self.app_token):
            raise SlackError("invalid_auth")
        if (token == self.app_token) != (method == "apps.connections.open"):
            raise SlackError("not_allowed_token_type")

    async def _serve(
        self, request: web.Request, name: str, args: Json, run: Callable[[], web.Response], refusal_status: int = 404
    ) -> web.Response:
        faults = self._backend.faults
        self.calls[name] += 1
        self.recent.append(ApiCall(name, args))
        if delay := faults.delay(name):
            await asyncio.sleep(delay)
        fault = faults.draw(name, str(args.get("channel", "")))
        if fault and not fault.after:
            return _failure(request, fault, refusal_status)
        try:
            if unsupported := [key for key in _UNSUPPORTED if args.get(key) not in (None, False, "0", "false")]:
                raise SlackError("invalid_arguments", f"the sandbox does not support {unsupported[0]}")
            response = run()
        except SlackError as error:
            self.refuse(name, args, error)
            response = web.json_response(self._refusal(error), status=refusal_status)
        return _failure(request, fault, refusal_status) if fault else response

    def _refusal(self, error: SlackError) -> Json:
        answer: Json = {"ok": False, "error": error.code}
        if error.code == "missing_scope":
            return answer | {"needed": error.detail, "provided": ",".join(self._backend.scopes)}
        return answer | ({"response_metadata": {"messages": [f"[ERROR] {error.detail}"]}} if error.detail else {})


def _bearer(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer").strip()


async def _arguments(request: web.Request) -> Json:
    args: Json = dict(request.query)
    if request.content_type != "application/json":
        return args | dict(await request.post())
    try:
        return args | dict(await request.json() if request.can_read_body else {})
    except (ValueError, TypeError):
        raise web.HTTPOk(text='{"ok": false, "error": "invalid_json"}', content_type="application/json") from None


def _failure(request: web.Request, fault: Fault, refusal_status: int) -> web.Response:
    if fault.error in (429, "ratelimited"):
        headers = {"Retry-After": str(fault.retry_after)}
        return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers=headers)
    if isinstance(fault.error, int):
        return web.Response(status=fault.error, text="<html>Server error</html>", content_type="text/html")
    if fault.error == "disconnect" and request.transport:
        request.transport.abort()
    return web.json_response({"ok": False, "error": fault.error}, status=refusal_status)
