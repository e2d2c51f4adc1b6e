"""What the whole suite shares: both databases, and property tests that are seeded and quick."""

import gc
import logging
import os
import signal
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
import structlog
from hypothesis import HealthCheck, settings

from tests.support import forks, reuse
from tests.support.databases import fresh_postgres, need_postgres, open_database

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


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: run by `make test-all`, and not by `make test`")
    gc.set_threshold(20_000)  # as `skillbook run` does
    if config.getoption("numprocesses", None):
        forks.share()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the imports make stays, so looking through it for garbage only costs time."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if parameters.get("database_url") == "postgresql" or "postgres_url" in item.fixturenames:
        need_postgres()  # before any server is started, and so that the summary says it in one line
    # Keeps all that earlier tests left out of this one's collections: a full one can stop a bot past Slack's 3 s.
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def built_once():
    with pytest.MonkeyPatch.context() as patch:
        reuse.certificates(patch)
        reuse.command_tree(patch)
        reuse.statements()
        yield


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


@pytest.fixture(scope="session")
def migrated_postgres():
    with fresh_postgres() as url:
        open_database(url, Path()).close()
        yield url


@pytest.fixture
def postgres_url(request):
    """Empty, or already migrated where a fixture would do that first in any case."""
    migrates = {"bot", "database"}.intersection(request.fixturenames)
    with fresh_postgres(request.getfixturevalue("migrated_postgres") if migrates else None) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """The value of the setting: none for SQLite, or a PostgreSQL database of its own."""
    return None if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def database(database_url, tmp_path):
    """An open database whose data folder is `tmp_path / "data"`."""
    from state.db.database import Database

    with closing(Database.open(database_url, tmp_path / "data")) as opened:
        yield opened
