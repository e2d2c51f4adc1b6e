"""An engineer's machine with no coding CLI, and a server that says whatever a test tells it to."""

import asyncio
import contextlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

from mcp import Client, StdioServerParameters
from typer.testing import CliRunner

from adapters.cli.main import cli
from adapters.sandbox import MEMBER, ONCALL
from tests.support import forks
from tests.support.paths import ROOT

TOKEN = "skb_" + "0f" * 24
SKILLBOOK = [sys.executable, "-c", "from adapters.cli.main import main; main()"]


def skill(name, body="Do the thing.", header=""):
    return f"---\nname: {name}\ndescription: About {name}\n{header}---\n{body}\n"


def files_in(folder):
    """Every file under a folder but the record of what was pulled."""
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != ".skillbook.json")
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


class Laptop:
    def __init__(self, home):
        home.mkdir()
        self.home = home
        self.env = {"HOME": str(home), "PYTHONPATH": str(ROOT), "LANG": "C.UTF-8"}

    def run(self, *arguments, stdin="", command=None, **env):
        """In a process of its own. A `command` to run in place of `skillbook` is started afresh."""
        how = {"input": stdin, "env": self.env | env, "cwd": self.home}
        if command:
            return subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, **how)
        return forks.run([*SKILLBOOK[1:], *map(str, arguments)], **how)

    async def skillbook(self, *arguments, stdin="", **env):
        """As `run`, but in this process, which is quicker."""

        def invoke():
            with mock.patch.dict(os.environ, self.env | env, clear=True), contextlib.chdir(self.home):
                return CliRunner().invoke(cli, list(map(str, arguments)), input=stdin, catch_exceptions=False)

        done = await asyncio.to_thread(invoke)
        return subprocess.CompletedProcess(arguments, done.exit_code, done.stdout, done.stderr)

    def mcp_client(self):
        program, *arguments = forks.command(*SKILLBOOK[1:], "mcp")
        return Client(StdioServerParameters(command=program, args=arguments, env=self.env))

    @contextlib.asynccontextmanager
    async def mcp(self):
        """Gives a function that calls a tool through the official client, and gives its text."""
        async with self.mcp_client() as client:

            async def call(tool, *, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result
                return result.content[0].text

            yield call


async def token_for(slack, words="connect", user=MEMBER, channel=ONCALL):
    seen = len(slack.ephemerals(user))
    await slack.slash(words, user=user, channel=channel)
    return re.search(r"skb_\w+", (await slack.wait_for(lambda: slack.ephemerals(user)[seen:]))[0].text)[0]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(dict(self.headers))
        status, headers, body = server.answer or (200, {}, server.body())
        self.send_response(status)
        for key, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class ScriptedServer(ThreadingHTTPServer):
    """For what the real bot would never send. `answer` is a status, headers and a body; else `skills` are served."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.skills, self.channel, self.answer, self.requests = {}, "#oncall", None, []

    def body(self):
        skills = [{"name": name, "text": text} for name, text in self.skills.items()]
        return json.dumps({"scope": self.channel, "channel": self.channel, "skills": skills, "version": "1"}).encode()

    def hang_up(self):
        """Stops listening, but keeps the port, so that no other server can be reached there."""
        self.shutdown()
        self.server_close()
        self.socket = type(self.socket)()
        self.server_bind()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
