"""Fetching the search model, from a stand-in for the hub that serves its real files."""

import asyncio
import hashlib

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.bot import SCOPE
from tests.support.search import model_folder
from tests.support.talk import ask

SETTINGS = {"model": None, "search": {"model": "team/tiny"}}


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


@pytest.fixture
async def hub(process):
    """Has only `onnx/model.onnx`, as many models do."""
    folder = model_folder()
    files = {"tokenizer.json": folder / "tokenizer.json", "onnx/model.onnx": folder / "onnx/model_quantized.onnx"}

    async def serve(request):
        server.asked.append((request.method, request.path))
        await server.answers.wait()
        headers = {"X-Repo-Commit": "a" * 40}
        if (file := files.get(request.path.removeprefix("/team/tiny/resolve/main/"))) is None:
            return web.Response(status=404, headers=headers | {"X-Error-Code": "EntryNotFound"})
        body = file.read_bytes()
        return web.Response(body=body, headers=headers | {"ETag": f'"{hashlib.sha256(body).hexdigest()}"'})

    app = web.Application()
    app.router.add_get("/{path:.*}", serve)
    server = TestServer(app)
    server.asked, server.answers = [], asyncio.Event()
    async with server:
        process.environment["HF_ENDPOINT"] = str(server.make_url("")).rstrip("/")
        process.put("refund", "Press Refund.", "Refund a customer who was charged by mistake.")
        yield server
        server.answers.set()


async def test_the_model_is_fetched_once(process, hub):
    hub.answers.set()
    process.configure(SETTINGS)

    for fetches in (2, 0):
        hub.asked.clear()
        (found,) = await process.records("skills", "search", "a buyer wants their money back", "--scope", SCOPE)
        assert found["name"] == "refund"
        assert sum(method == "GET" and "/resolve/" in path for method, path in hub.asked) == fetches
    assert hub.asked == []


async def test_a_hub_that_hangs_holds_up_neither_a_turn_nor_a_stop(slack, process, hub):
    process.patch({"adapters.server.bot.WARM_S": 0.5})
    await process.start(SETTINGS)
    await slack.wait_for(lambda: hub.asked, 60)

    assert "Read: refund (" in (await ask(process, "how do I refund a customer?")).text
    assert await process.stop() == 0
    assert "search_" not in process.log


async def test_doctor_names_a_model_that_the_hub_lacks(process, hub):
    hub.answers.set()
    process.configure({"model": None, "search": {"model": "team/absent"}})

    said = " ".join((await process.cli("doctor", check=False)).stdout.split())

    assert "team/absent cannot be used, so search goes by words alone" in said
