import shutil
from contextlib import closing

import pytest

from tests.support.git import Synced, runbook


@pytest.fixture(scope="session")
def synced_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synced")
    with closing(Synced(folder)) as made:
        made.repository.commit({f"ops/{name}.md": runbook(name) for name in ("disk", "dns", "pods")})
        assert set(made.sync().values()) == {"created"}
    return folder


@pytest.fixture
def empty(tmp_path, request):
    """For a test that also asks for `bot`, it is that."""
    if "bot" in request.fixturenames:
        shutil.copytree(request.getfixturevalue("synced_once"), tmp_path, dirs_exist_ok=True)
    with closing(Synced(tmp_path)) as made:
        yield made


@pytest.fixture
def bot(empty):
    """With three runbooks, after its first round."""
    return empty


@pytest.fixture
def git(empty):
    return empty.repository
