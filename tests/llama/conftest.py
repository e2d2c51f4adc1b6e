"""`skillbook` itself, between the sandbox and llama.cpp's real server. `make test-llama` runs these."""

import os

import pytest

from tests.e2e.conftest import slack  # noqa: F401
from tests.llama.server import LlamaServer
from tests.support.bot import BotProcess


def pytest_itemcollected(item):
    item.add_marker("slow")


@pytest.fixture
async def llama(tmp_path):
    """Not yet started. Each test has its own, so that none reads from a prompt that another left in the cache."""
    program, model = os.environ.get("LLAMA_SERVER"), os.environ.get("LLAMA_GGUF")
    if not (program and model):
        pytest.skip("needs llama.cpp's server and a model: run `make test-llama`")
    server = LlamaServer(program, model, tmp_path / "llama-server.log")
    yield server
    await server.stop()


@pytest.fixture
async def bot(tmp_path, slack, llama):  # noqa: F811
    """Not yet started."""
    made = BotProcess(tmp_path, slack, llama)
    made.configure({"model": {"name": "small", "timeout_s": 300}})
    yield made
    await made.kill()
