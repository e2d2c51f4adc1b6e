"""A reStructuredText page as Markdown, by way of HTML.

docutils runs in a process of its own, since nothing else can stop it: some texts would keep it busy for hours.
"""

import json
import subprocess
import sys
from pathlib import Path

from skills_store.format.header import new_header
from skills_store.problems import UnusableError

_PROGRAM = Path(__file__).with_name("to_html.py")
_CPU_S = 3
_CHARS_A_SECOND = 50_000  # for a long page, on top of that
_MARKUP = 3  # times its text that a source may be, with its comments and the rules of its tables


def rst_as_markdown(text: str, max_chars: int) -> str:
    """The page as Markdown, under a header with the fields at its top. Raises `UnusableError`."""
    from turbohtml import parse

    from skills_store.imports.html.markdown import MarkdownWriter, check_length

    check_length(len("".join(text.split())) // _MARKUP, max_chars)
    seconds = _CPU_S + len(text) // _CHARS_A_SECOND
    try:
        words = [sys.executable, "-P", str(_PROGRAM), str(seconds)]
        done = subprocess.run(words, input=text.encode(), capture_output=True, start_new_session=True)
    except OSError as error:
        raise UnusableError("rst", f"docutils cannot be run: {error.strerror}.") from error
    if done.returncode:
        message = f"docutils failed on this page, or needed more than {seconds} seconds. Simplify it, or split it up."
        raise UnusableError("rst", message)
    fields, html = json.loads(done.stdout)
    body = MarkdownWriter(max_chars).write(parse(html).select("body")[0])
    return (new_header(fields) + "\n" if fields else "") + body + "\n"
