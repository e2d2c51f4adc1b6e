"""llama.cpp's real server, behind a relay that passes every byte on as it is and keeps a copy for the test."""

import asyncio
import json
import os
import subprocess
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
from aiohttp import web

from tests.support.ports import free_port

WITH_TOOLS = ("--jinja", "--chat-template-file", str(Path(__file__).with_name("tools.jinja")))

# The likeliest token every time, and nothing that depends on the machine's cores or its graphics card.
_REPEATABLE = ("--temp", "0", "--seed", "1", "--parallel", "1", "--threads", "1", "--device", "none")
_QUICK = ("--flash-attn", "on")  # it reads a prompt three times as fast


@dataclass(frozen=True)
class Exchange:
    request: dict
    status: int
    response: dict

    @property
    def choice(self):
        assert self.status == 200, self.response
        return self.response["choices"][0]

    @property
    def calls(self):
        return self.choice["message"].get("tool_calls", [])

    @property
    def error(self):
        assert self.status != 200, self.response
        return self.response["error"]


class LlamaServer:
    def __init__(self, program: str, model: str, log: Path):
        self.exchanges: list[Exchange] = []
        self._program, self._model, self._log = program, model, log
        self._port, self._relay_port = free_port(), free_port()
        self._stack = AsyncExitStack()

    @property
    def base_url(self):
        return f"http://127.0.0.1:{self._relay_port}/v1"

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    async def start(self, template=WITH_TOOLS, *, context=4096, reply_tokens=80):
        argv = [self._program, "--model", self._model, "--host", "127.0.0.1", "--port", str(self._port)]
        argv += ["--ctx-size", str(context), "--predict", str(reply_tokens), *template, *_REPEATABLE, *_QUICK]
        # The server takes options from these variables too.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
        with self._log.open("w") as log:
            process = subprocess.Popen(argv, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        self._http = await self._stack.enter_async_context(aiohttp.ClientSession(f"http://127.0.0.1:{self._port}"))
        while not await self._is_ready():
            assert process.poll() is None, f"llama-server did not start:\n{self.log}"
            await asyncio.sleep(0.05)
        app = web.Application()
        app.router.add_post("/{path:.*}", self._relay)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        self._stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", self._relay_port).start()

    async def stop(self):
        await self._stack.aclose()

    async def prompt(self, exchange):
        """The text that the server makes of a request, for the model to read."""
        async with self._http.post("/apply-template", json=exchange.request, raise_for_status=True) as response:
            return (await response.json())["prompt"]

    async def _is_ready(self):
        with suppress(aiohttp.ClientError):
            async with self._http.get("/health") as response:
                return response.status == 200
        return False

    async def _relay(self, request):
        sent = await request.read()
        headers = {name: value for name, value in request.headers.items() if name.lower() != "host"}
        async with self._http.post(request.path_qs, data=sent, headers=headers) as response:
            received = await response.read()
        self.exchanges.append(Exchange(json.loads(sent), response.status, json.loads(received)))
        return web.Response(body=received, status=response.status, content_type=response.content_type)
