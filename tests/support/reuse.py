"""What libraries build anew for each bot or command, and what one process of the tests builds only once."""

import os
import pkgutil
from functools import cache

import typer.main
import typer.testing
from sqlalchemy import Engine, event


def certificates(patch):
    """Each HTTP client reads the system's, which takes longer than all the rest of a bot's start."""
    read = pkgutil.resolve_name("httpcore2.default_ssl_context")
    kept = cache(lambda *_, **options: read(**options))

    def context(**options):
        return kept(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"), **options)

    patch.setattr("httpcore2.default_ssl_context", context)


def command_tree(patch):
    """Typer inspects every command's signature at each call."""
    patch.setattr(typer.main, "get_command", cache(typer.main.get_command))
    patch.setattr(typer.testing, "_get_command", typer.main.get_command)


class _ByKindOfDatabase:
    """A cache of compiled statements. SQLAlchemy's key starts with the dialect, of which each engine has its own."""

    def __init__(self):
        self._compiled = {}

    def get(self, key):
        return self._compiled.get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        self._compiled[key[0].name, *key[1:]] = compiled


def statements():
    """A new engine compiles every statement again, which is a third of a short test's work."""
    shared = _ByKindOfDatabase()
    event.listen(Engine, "engine_connect", lambda connection: connection.execution_options(compiled_cache=shared))
