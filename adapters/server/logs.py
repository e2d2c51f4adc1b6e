"""Logs on stderr: JSON lines, or plain lines on a terminal. No secret and no message text gets into them."""

import json
import logging
import sys
import threading
import traceback
from collections.abc import Iterable
from contextlib import suppress
from types import TracebackType

import structlog
from structlog.typing import EventDict


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """The text with each secret masked. Give the longest first, since one may hold another."""
    for secret in secrets:
        text = text.replace(secret, "[secret]")
    return text


def configure_logs(secrets: Iterable[str] = (), *, quiet: bool = False) -> None:
    """Sets up the process's logs. With `quiet`, for a command that reports its own failures, only crashes show."""
    stderr = _Stderr(secrets)
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            _without_exception_text,
            structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL if quiet else logging.INFO),
        logger_factory=lambda *_: stderr,
    )
    logging.basicConfig(level=logging.WARNING, handlers=[_Libraries(logging.WARNING)], force=True)
    logging.captureWarnings(True)
    sys.excepthook = _crashed
    threading.excepthook = lambda raised: _crashed(raised.exc_type, raised.exc_value, raised.exc_traceback)
    sys.unraisablehook = lambda raised: _crashed(raised.exc_type, raised.exc_value, raised.exc_traceback)


class _Stderr:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {
            form for secret in secrets if secret for form in (secret, json.dumps(secret)[1:-1], repr(secret)[1:-1])
        }
        self._secrets = sorted(spellings, key=len, reverse=True)

    def msg(self, line: str) -> None:
        with suppress(OSError, ValueError):  # a full disk or a closed pipe must not fail the turn that logged
            sys.stderr.write(without_secrets(line, self._secrets) + "\n")

    debug = info = warning = error = critical = msg


class _Libraries(logging.Handler):
    """Says where a library spoke, but not what it said: Bolt, aiohttp and asyncio all quote what they were given."""

    def emit(self, record: logging.LogRecord) -> None:
        structlog.get_logger().log(
            min(record.levelno // 10 * 10, logging.CRITICAL),
            "library_message",
            logger=record.name,
            at=f"{record.filename}:{record.lineno} {record.funcName}",
            exc_info=record.exc_info,
        )


def _crashed(kind: type[BaseException], error: BaseException | None, _: TracebackType | None) -> None:
    if not issubclass(kind, KeyboardInterrupt | SystemExit):
        structlog.get_logger().critical("uncaught_exception", exc_info=error)


def _without_exception_text(_: object, __: str, event: EventDict) -> EventDict:
    """The event with only each exception's type and path through the code, since its text often quotes its input."""
    raised = event.pop("exc_info", None)
    for key, value in event.items():
        if isinstance(value, BaseException):
            event[key] = type(value).__name__
    if raised is True:
        raised = sys.exception()
    error = raised[1] if isinstance(raised, tuple) else raised
    if isinstance(error, BaseException):
        event["exception"] = "\n".join(_trace(error, set()))
    return event


def _trace(error: BaseException, seen: set[int]) -> list[str]:
    seen.add(id(error))
    code = f" (errno {error.errno})" if isinstance(error, OSError) and isinstance(error.errno, int) else ""
    lines = [type(error).__name__ + code]
    for frame, line in list(traceback.walk_tb(error.__traceback__))[-20:]:
        lines.append(f"  at {frame.f_globals.get('__name__')}:{line} {frame.f_code.co_name}")
    inner = error.exceptions[:5] if isinstance(error, BaseExceptionGroup) else ()
    for cause in (*inner, error.__cause__ or error.__context__):
        if cause is not None and id(cause) not in seen and len(seen) < 10:
            first, *rest = _trace(cause, seen)
            lines += [f"from {first}", *rest]
    return lines
