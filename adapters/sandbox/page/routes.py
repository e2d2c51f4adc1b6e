"""The page's routes. They have no sign-in, so they answer only to a browser on this machine's own origin."""

import re
from importlib.resources import files
from urllib.parse import quote, urlencode

from aiohttp import web
from aiohttp.typedefs import Handler

from adapters.sandbox.errors import Impossible
from adapters.sandbox.file_types import file_type, is_picture
from adapters.sandbox.interaction_driver import InteractionDriver
from adapters.sandbox.page.actions import perform
from adapters.sandbox.page.screen import screen
from adapters.sandbox.web_api import LARGEST_REQUEST
from adapters.sandbox.workspace import APPROVER

_LOOPBACK = {"127.0.0.1", "localhost", "[::1]"}
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Page:
    def __init__(self, slack: InteractionDriver) -> None:
        self._slack = slack

    def routes(self) -> list[web.RouteDef]:
        reads = {
            "/": self._static,
            "/sandbox/static/{name}": self._static,
            "/sandbox/screen": self._screen,
            "/sandbox/panel": self._panel,
            "/sandbox/files/{key}": self._file,
            "/docs/{team}/{key}": self._file,
            r"/archives/{channel}/p{digits:\d+}": self._permalink,
        }
        routes = [web.get(path, self._guarded(handler)) for path, handler in reads.items()]
        return [*routes, web.post("/sandbox/act", self._guarded(self._act))]

    def _guarded(self, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            # Any port will do: a container publishes the page on a port of the host's choosing.
            if _without_port(request.host) not in {*_LOOPBACK, _without_port(self._slack.origin.partition("//")[2])}:
                raise web.HTTPForbidden(
                    text="The sandbox page is served only as localhost, or at the address it printed."
                )
            if request.headers.get("Origin") not in (None, f"http://{request.host}"):
                raise web.HTTPForbidden(text="The sandbox page takes no requests from other sites.")
            try:
                response = await handler(request)
            except Impossible as error:
                response = web.json_response({"error": str(error)}, status=400)
            response.headers.update(_HEADERS)
            return response

        return guarded

    async def _static(self, request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        for asset in (files("adapters.sandbox.page") / "static").iterdir():
            if asset.name == name:
                kind = _TYPES[name.rpartition(".")[2]]
                return web.Response(body=asset.read_bytes(), content_type=kind, charset="utf-8")
        raise web.HTTPNotFound

    async def _screen(self, request: web.Request) -> web.Response:
        query, workspace = request.query, self._slack.workspace
        if query.get("since") == str(workspace.version):
            await workspace.changed(3)
        user = query["user"] if query.get("user") in workspace.users else APPROVER
        shown = screen(self._slack, user, query.get("channel", ""), query.get("thread", ""))
        guide = self._slack.page_options.guide
        return web.json_response(shown | {"guide": await guide(shown["channel"]["id"]) if guide else ""})

    async def _panel(self, request: web.Request) -> web.Response:
        if (panel := self._slack.page_options.panel) is None:
            raise web.HTTPNotFound
        room = self._slack.room(request.query.get("channel", ""))
        person = self._slack.person(request.query.get("user", ""))
        return web.json_response(dict(await panel(room.id, person.id)))

    async def _act(self, request: web.Request) -> web.Response:
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType
        if (request.content_length or 0) > LARGEST_REQUEST:
            raise Impossible("The sandbox takes files of up to 20 MB.")
        try:
            action = await request.clone(client_max_size=LARGEST_REQUEST).json()
            return web.json_response(await perform(self._slack, action))
        except (KeyError, TypeError, ValueError) as error:
            raise Impossible(f"The request is malformed: {error!r}") from error

    async def _file(self, request: web.Request) -> web.Response:
        if (file := self._slack.workspace.files.get(request.match_info["key"])) is None or file.deleted:
            raise web.HTTPNotFound(text="That file is gone.")
        disposition = f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"
        kind = file_type(file.name).mimetype if is_picture(file.name) else None
        return web.Response(body=file.content, content_type=kind, headers={"Content-Disposition": disposition})

    async def _permalink(self, request: web.Request) -> web.Response:
        room, digits = self._slack.room(request.match_info["channel"]), request.match_info["digits"]
        place = {"channel": room.id, "thread": request.query.get("thread_ts", f"{digits[:-6]}.{digits[-6:]}")}
        return web.Response(status=302, headers={"Location": f"/#{urlencode(place)}"})


def _without_port(host: str) -> str:
    return re.sub(r":\d+$", "", host.lower())
