"""An MCP server on the official SDK. Run it with no argument for stdio, or with a port and `json` or `sse`."""

import os
import sys
import time
from pathlib import Path

import anyio
from mcp.server.mcpserver import MCPServer

server = MCPServer("stand-in", log_level="CRITICAL")


@server.tool()
def echo(text: str, times: int = 1) -> str:
    """Say it back."""
    return text * times


@server.tool(name="env.read")
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def pid() -> str:
    return str(os.getpid())


@server.tool()
def fail() -> str:
    raise ValueError("no such thing")


@server.tool()
def crash(log: str) -> str:
    with Path(log).open("a") as file:
        file.write("ran\n")
    os._exit(3)


@server.tool()
async def nap(seconds: float, block: bool = False, hold: str = "") -> str:
    if hold:  # it makes this file, and does not go on until the file has gone
        Path(hold).touch()
        while Path(hold).exists():
            await anyio.sleep(0.02)
    if block:
        time.sleep(seconds)
    await anyio.sleep(seconds)
    return "awake"


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print("starting up", flush=True)  # as many real servers do
        server.run()
    else:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]), json_response=sys.argv[2] == "json")
