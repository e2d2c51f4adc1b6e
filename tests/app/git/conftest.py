from contextlib import closing

import pytest

from tests.support.git import Synced, runbook


@pytest.fixture
def empty(tmp_path):
    with closing(Synced(tmp_path)) as made:
        yield made


@pytest.fixture
def bot(empty):
    """With three runbooks, after its first round."""
    empty.repository.commit({f"ops/{name}.md": runbook(name) for name in ("disk", "dns", "pods")})
    assert set(empty.sync().values()) == {"created"}
    return empty


@pytest.fixture
def git(empty):
    return empty.repository
