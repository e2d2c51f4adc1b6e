"""A stand-in for a model's server, at the wire: Chat Completions, OpenAI Responses and Anthropic Messages.

    model = await ModelServer().start()
    model.script(calls("skill_read", name="deploy-check"), says("Run the health check."))
    model.answer_with(lambda request: says("Done") if request.tool_results else calls("skill_list"))

Scripted answers are used first, then the function; with neither, it says "OK". For the hosted APIs, set
ANTHROPIC_BASE_URL to `origin` or OPENAI_BASE_URL to `base_url`.
"""

import asyncio
import inspect
import json
import uuid
from collections import deque
from dataclasses import dataclass, field, replace

from aiohttp import web

from tests.support.model_wire import APIS, Request
from tests.support.ports import free_port


@dataclass(frozen=True)
class Answer:
    text: str = ""
    calls: tuple = ()  # of (name, arguments as JSON)
    thinking: str = ""
    cut_short: bool = False
    stopped_by: str = ""  # "refusal" or "filter"
    tokens: tuple = (100, 10)
    status: int = 200
    error: str = ""
    headers: dict = field(default_factory=dict)
    body: object = None  # sent as it is, in place of all the above
    hang_up: bool = False
    delay_s: float = 0
    gate: asyncio.Event | None = None

    def __add__(self, other):
        """Several calls in one reply, or text with a call: `says("Looking.") + calls("a") + calls("b")`."""
        return replace(self, text=self.text + other.text, calls=self.calls + other.calls)

    def after(self, seconds):
        return replace(self, delay_s=seconds)

    def held(self, gate):
        """Sent only once the `asyncio.Event` is set."""
        return replace(self, gate=gate)

    def refused(self):
        return replace(self, stopped_by="refusal")

    def filtered(self):
        """Anthropic has no such ending, and calls it a refusal."""
        return replace(self, stopped_by="filter")

    def thinks(self, thinking):
        return replace(self, thinking=thinking)


def says(text, *, cut_short=False, tokens=(100, 10)):
    return Answer(text=text, cut_short=cut_short, tokens=tokens)


def calls(tool, /, **arguments):
    return calls_raw(tool, json.dumps(arguments))


def calls_raw(tool, arguments):
    """A call whose arguments are this very text, malformed or not."""
    return Answer(calls=((tool, arguments),))


def fails(status=500, message="The stand-in was told to fail.", *, retry_after=None):
    return Answer(status=status, error=message, headers={"retry-after": str(retry_after)} if retry_after else {})


def too_long():
    return Answer(status=400, error="too_long")


def hangs():
    return Answer(gate=asyncio.Event())


def hangs_up():
    return Answer(hang_up=True)


def sends(body, status=200):
    """This very body: JSON, or a string as HTML."""
    return Answer(body=body, status=status)


class ModelServer:
    def __init__(self, respond=None, *, record=True):
        self.requests = []
        self.count = 0
        self.record = record
        self.port = free_port()
        self._respond = respond or (lambda request: says("OK"))
        self._queue = deque()
        self._arrived = asyncio.Condition()
        self._handlers = set()
        self._runner = None

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def base_url(self):
        return f"{self.origin}/v1"

    async def start(self):
        """After `stop`, it comes back on the same port."""
        app = web.Application(client_max_size=64 << 20)
        app.router.add_post("/v1/{api:chat/completions|responses|messages}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        return self

    async def stop(self):
        for handler in self._handlers:
            handler.cancel()
        if self._runner:
            await self._runner.cleanup()
            self._runner = None

    async def __aenter__(self):
        return await self.start()

    async def __aexit__(self, *_):
        await self.stop()

    def script(self, *answers):
        """Queue answers, one a request. Each is an `Answer`, a string to say, or a function of the request."""
        self._queue.extend(answers)

    def answer_with(self, respond):
        """Answer from a function of the `Request`, sync or async, whenever the queue is empty."""
        self._respond = respond

    async def asked(self, count=1, timeout=30):
        """Wait until this many requests have arrived in all."""
        async with asyncio.timeout(timeout), self._arrived:
            await self._arrived.wait_for(lambda: self.count >= count)

    async def _handle(self, http):
        api = APIS[http.match_info["api"]]
        body = await http.json()
        request = Request.parse(api, body, http.headers.copy(), http.transport.get_extra_info("peername"))
        self.count += 1
        if self.record:
            self.requests.append(request)
        async with self._arrived:
            self._arrived.notify_all()
        self._handlers.add(task := asyncio.current_task())
        try:
            answer = fails(400, fault) if (fault := request.fault()) else await self._answer(request)
        finally:
            self._handlers.discard(task)
        if answer.hang_up:
            http.transport.abort()
            return web.Response()
        if isinstance(answer.body, str):
            return web.Response(text=answer.body, status=answer.status, content_type="text/html")
        if answer.body is not None:
            return web.json_response(answer.body, status=answer.status, headers=answer.headers)
        if answer.status != 200:
            return web.json_response(api.error(answer), status=answer.status, headers=answer.headers)
        return web.json_response(api.reply(answer, body["model"], uuid.uuid4().hex[:16]))

    async def _answer(self, request):
        answer = self._queue.popleft() if self._queue else self._respond
        if callable(answer):
            answer = answer(request)
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, str):
            answer = says(answer)
        if answer.gate:
            await answer.gate.wait()
        if answer.delay_s:
            await asyncio.sleep(answer.delay_s)
        return answer
