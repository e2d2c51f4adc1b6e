import asyncio
import json

import psutil
import pytest

from app.settings.tools import ToolsSettings
from app.tools.calls import PreparedCall
from app.tools.toolbox import Toolbox


class Channel:
    """A toolbox, used from a channel that lists every tool in it."""

    def __init__(self, settings, where, secrets):
        self.names = settings.names
        self.box = Toolbox(settings, base_dir=where, secrets=secrets)

    async def offer(self):
        return await self.box.offer(self.names)

    async def prepare(self, tool, **arguments):
        return await self.box.prepare(self.names, tool, json.dumps(arguments))

    async def run(self, tool, **arguments):
        call = await self.prepare(tool, **arguments)
        assert isinstance(call, PreparedCall), call
        return await self.box.run(call)


@pytest.fixture
async def channel(tmp_path):
    made = []

    def make(secrets=(), **tables):
        made.append(Channel(ToolsSettings(**tables), tmp_path, secrets))
        return made[-1]

    yield make
    for each in made:
        await each.box.close()


@pytest.fixture
def ended():
    async def wait(pid):
        for _ in range(200):
            try:
                if psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE:
                    return True
            except psutil.NoSuchProcess:
                return True
            await asyncio.sleep(0.05)
        return False

    return wait
