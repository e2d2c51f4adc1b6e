"""The collector rests while the bot starts. Left off, it would be a slow leak."""

import asyncio
import socket

import pytest

pytestmark = pytest.mark.parametrize("database_url", [None], ids=["sqlite"])

# Drops a cycle once the collector has been turned off, and then makes objects until that cycle is collected.
WATCHED = """
import gc, sys, threading, time, weakref, _skillbook, adapters.server.process
adapters.server.process._GC_PAUSE_S = float(sys.argv.pop(1))

class Cycle:
    def __init__(self):
        self.itself = self

def watch():
    disabled.wait()
    while not gc.isenabled():
        time.sleep(0.01)
    dropped = weakref.ref(Cycle())
    while dropped():
        Cycle()
    print("collected", flush=True)

disabled, disable = threading.Event(), gc.disable
gc.disable = lambda: (disable(), disabled.set())
threading.Thread(target=watch, daemon=True).start()
_skillbook.main()
"""


async def collected(process):
    async with asyncio.timeout(60):
        while "collected" not in process.log:
            await asyncio.sleep(0.05)


async def test_garbage_is_collected_once_the_bot_is_ready(process):
    process.argv = ("-c", WATCHED, "3600")
    await process.start()
    await collected(process)


async def test_garbage_is_collected_though_slack_keeps_the_start_waiting(process):
    process.argv = ("-c", WATCHED, "0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        process.configure({"slack": {"api_url": f"http://127.0.0.1:{silent.getsockname()[1]}/api/"}})
        await asyncio.to_thread(process.spawn)
        await collected(process)
        assert (await process.get("/readyz"))[0] == 503
