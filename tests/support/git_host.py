"""Git's own HTTP backend on the loopback address, behind a login, and behind TLS if it is given a certificate."""

import base64
import os
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PIECE = 70_000  # more than one of git's packets


def arguments_with(word):
    """The command lines that have it, of all that is running."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [line for line in [path.read_bytes().decode(errors="replace")] if word in line]
    return found


class GitHost(ThreadingHTTPServer):
    """`pause(sent)` is called before each piece of an answer, and can hold it back.

    `tls` is what `Authority.server` gives. With `status` set, every answer is that error.
    """

    def __init__(self, bare, login=None, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.bare, self.login, self.pause = bare, login, lambda sent: None
        self.tls, self.status, self.read_only, self.asked = tls, None, False, []
        self.place = f"127.0.0.1:{self.server_port}/{bare.name}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, request, address):
        with suppress(OSError):  # a client that does not trust the certificate hangs up
            if self.tls is None:
                super().finish_request(request, address)
                return
            with self.tls.wrap_socket(request, server_side=True) as secured:
                super().finish_request(secured, address)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        asked, login = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.server.login
        self.server.asked.append(f"{self.command} {self.path}")
        given = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        if login and given != login.encode():
            self._refuse(401, b"No access for " + given)  # as a careless host might
        elif self.server.status or (self.server.read_only and "git-receive-pack" in self.path):
            self._refuse(self.server.status or 403, b"Not now")
        else:
            self._serve(asked)

    def _serve(self, asked):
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
        head, _, body = backend.stdout.partition(b"\r\n\r\n")
        status = head[8:11] if head.startswith(b"Status: ") else b"200"
        answer = b"HTTP/1.0 %b Git\r\n%b\r\nContent-Length: %d\r\n\r\n%b" % (status, head, len(body), body)
        with suppress(ConnectionError):
            for sent in range(0, len(answer), PIECE):
                self.server.pause(sent)
                self.wfile.write(answer[sent : sent + PIECE])

    def do_POST(self):
        self.do_GET()

    def _refuse(self, status, words):
        self.send_response(status)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", len(words))
        self.end_headers()
        self.wfile.write(words)

    def log_message(self, *_):
        pass
