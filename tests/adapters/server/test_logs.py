import json
import subprocess
import sys
from textwrap import dedent

import pytest

START = """
import asyncio, logging, sys, threading, warnings, structlog
from adapters.server.logs import configure_logs
secret, text = sys.argv[1:]
configure_logs([secret])
log = structlog.get_logger()
"""
SECRET, TEXT = 'hunter2"é\\hunter2', "payroll is late"


def logged(program):
    done = subprocess.run([sys.executable, "-c", START + dedent(program), SECRET, TEXT], capture_output=True, text=True)
    assert done.stdout == ""
    assert "hunter2" not in done.stderr
    assert "payroll" not in done.stderr
    return [json.loads(line) for line in done.stderr.splitlines()]


def test_a_line_is_json_on_stderr_with_secrets_masked():
    [line] = logged("log.debug('noise'); log.info('started', port=1, urls=['x?t=' + secret])")
    assert (line["event"], line["level"], line["port"], line["urls"]) == ("started", "info", 1, ["x?t=[secret]"])


def test_a_failure_shows_its_type_and_path_but_not_its_text():
    [line] = logged("""
        def parse():
            try:
                int(text)
            except ValueError as error:
                raise ExceptionGroup(text, [KeyError(text)]) from error
        try:
            parse()
        except Exception as error:
            log.exception("turn_failed", error=error)
    """)
    assert line["error"] == "ExceptionGroup"
    assert all(word in line["exception"] for word in ("parse", "from KeyError", "from ValueError"))


@pytest.mark.parametrize(
    "program",
    [
        "logging.getLogger('slack_bolt').warning(f'Unhandled request {text}')",
        "logging.getLogger('aiohttp.server').error('Bad request %s', text, exc_info=ValueError(text))",
        "warnings.warn(text)",
        "int(text)",
        "threading.Thread(target=int, args=[text]).start()",
        "class Leaky:\n def __del__(self): int(text)\nLeaky()",
        "async def fail(): int(text)\nasync def main(): asyncio.create_task(fail()); await asyncio.sleep(0)\n"
        "asyncio.run(main())",
    ],
)
def test_libraries_and_crashes_are_logged_without_what_they_quote(program):
    [line] = logged(program)
    assert line["event"] in ("library_message", "uncaught_exception")


def test_bolt_does_not_log_the_body_of_a_request_even_when_told_to():
    assert not logged("""
        from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
        logging.getLogger().setLevel(logging.DEBUG)
        async def authorize(): ...
        app = AsyncApp(signing_secret=secret, authorize=authorize)
        request = AsyncBoltRequest(body='{"text": "%s"}' % text)
        print("" if asyncio.run(app.async_dispatch(request)).status == 401 else "not refused", end="")
    """)
