"""An environment with none of the developer's own settings, secrets or proxies in it."""

import os
import re
from contextlib import contextmanager
from unittest import mock

_OURS = re.compile(
    r"(SKILLBOOK|SLACK|ANTHROPIC|OPENAI|AWS|AZURE|GOOGLE|GEMINI|IDENTITY|MSI)_.*|MODEL_API_KEY|PGPASSWORD"
    r"|(HTTPS?|ALL)_PROXY",
    re.I,
)


def bare_environment(**variables):
    return {name: value for name, value in os.environ.items() if not _OURS.fullmatch(name)} | variables


@contextmanager
def in_bare_environment():
    """Also undoes whatever `.env` puts into the environment meanwhile."""
    with mock.patch.dict(os.environ, bare_environment(), clear=True):
        yield
