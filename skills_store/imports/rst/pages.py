"""A reStructuredText page as Markdown, by way of HTML.

docutils runs in a process of its own, since nothing else can stop it: some texts would keep it busy for hours.
"""

import json
import subprocess
import sys
import threading
from pathlib import Path
from subprocess import DEVNULL, PIPE

from skills_store.format.header import new_header
from skills_store.problems import UnusableError

_PROGRAM = Path(__file__).with_name("to_html.py")
_CPU_S = 3
_CHARS_A_SECOND = 50_000  # for a long page, on top of that
_MARKUP = 3  # times its text that a source may be, with its comments and the rules of its tables
_IDLE_S = 2


class _Docutils:
    """The process. It stays a moment for the next page, since it takes ten times as long to start as to read one."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._idle = threading.Timer(_IDLE_S, self._stop)

    def ask(self, line: bytes) -> bytes:
        """The line that it answers with, or nothing if it has died of the question."""
        with self._lock:
            self._idle.cancel()
            process = self._process = self._process or subprocess.Popen(
                [sys.executable, "-P", _PROGRAM], stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True
            )
            assert process.stdin and process.stdout
            answer = b""
            try:
                process.stdin.write(line + b"\n")
                process.stdin.flush()
                answer = process.stdout.readline()
            finally:
                if not answer.endswith(b"\n"):  # or its answer could be taken for the next page's
                    self._stop()
                    answer = b""
            self._idle = threading.Timer(_IDLE_S, self._stop)
            self._idle.daemon = True
            self._idle.start()
            return answer

    def _stop(self) -> None:
        with self._lock:
            if process := self._process:
                self._process = None
                process.kill()
                process.communicate()


_DOCUTILS = _Docutils()


def rst_as_markdown(text: str, max_chars: int) -> str:
    """The page as Markdown, under a header with the fields at its top. Raises `UnusableError`."""
    from turbohtml import parse

    from skills_store.imports.html.markdown import MarkdownWriter, check_length

    check_length(len("".join(text.split())) // _MARKUP, max_chars)
    seconds = _CPU_S + len(text) // _CHARS_A_SECOND
    try:
        answer = _DOCUTILS.ask(json.dumps([seconds, text]).encode())
    except OSError as error:
        raise UnusableError("rst", f"docutils cannot be run: {error.strerror}.") from error
    if not answer:
        message = f"docutils failed on this page, or needed more than {seconds} seconds. Simplify it, or split it up."
        raise UnusableError("rst", message)
    fields, html = json.loads(answer)
    body = MarkdownWriter(max_chars).write(parse(html).select("body")[0])
    return (new_header(fields) + "\n" if fields else "") + body + "\n"
