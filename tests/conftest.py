"""What the whole suite shares: both databases, and property tests that are seeded and quick."""

import gc
import logging
import os
import signal
import sys
import threading
from contextlib import closing

import pytest
import structlog
from hypothesis import HealthCheck, settings

from tests.support.databases import fresh_postgres

# Many container images turn bytecode off. Each process would then spend seconds on compiling our dependencies.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    max_examples=50,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

# A suite that a shell starts in the background ignores SIGINT, and so would the programs that it sends Ctrl-C to.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Keeps all that earlier tests imported or left out of this one's collections.

    A full one stops a bot in this process, on a busy machine past Slack's 3 s.
    """
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def logging_as_it_was():
    """A command that runs in this process quietens its logs, which would blind each later test that reads them."""
    hooks = sys.excepthook, sys.unraisablehook, threading.excepthook
    handlers = logging.root.handlers[:]
    yield
    structlog.reset_defaults()
    logging.captureWarnings(False)
    logging.root.handlers[:] = handlers
    sys.excepthook, sys.unraisablehook, threading.excepthook = hooks


@pytest.fixture
def postgres_url():
    with fresh_postgres() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """The value of the setting: none for SQLite, or an empty PostgreSQL database."""
    return None if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def database(database_url, tmp_path):
    """An open database whose data folder is `tmp_path / "data"`."""
    from state.db.database import Database

    with closing(Database.open(database_url, tmp_path / "data")) as opened:
        yield opened
