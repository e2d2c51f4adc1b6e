"""Git's own HTTP backend on the loopback address, behind a login."""

import base64
import os
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PIECE = 70_000  # more than one of git's packets


class GitHost(ThreadingHTTPServer):
    """`pause(sent)` is called before each piece of an answer, and can hold it back."""

    def __init__(self, bare, login=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.bare, self.login, self.pause = bare, login, lambda sent: None
        self.place = f"127.0.0.1:{self.server_port}/{bare.name}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        asked, login = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.server.login
        if login and self.headers.get("Authorization") != f"Basic {base64.b64encode(login.encode()).decode()}":
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\nContent-Length: 0\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.bare.parent),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "deploy",
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        backend = subprocess.run(["git", "http-backend"], input=asked, env=variables, capture_output=True)
        answer = b"HTTP/1.0 200 OK\r\n" + backend.stdout
        with suppress(ConnectionError):
            for sent in range(0, len(answer), PIECE):
                self.server.pause(sent)
                self.wfile.write(answer[sent : sent + PIECE])

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass
