"""Ports for servers that bind late, or again after a restart.

A port that the system chose (port 0) can go to any other socket while its server is down. These lie below the range
that the system hands out, and each of pytest's workers has its own share of them.
"""

import itertools
import os
import socket
from contextlib import suppress

_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_MINE = range(20_000 + _WORKER, 32_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
_turns = itertools.count(os.getpid() * 997)  # so that two runs on one machine start far apart


def free_port():
    for turn in itertools.islice(_turns, len(_MINE)):
        port = _MINE[turn % len(_MINE)]
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError(f"No port is free in {_MINE}.")
