"""A first sync does the same work for each file, however many there are."""

import os

from tests.support.git import runbook


def test_the_scopes_folder_is_not_listed_again_for_each_file(empty, monkeypatch):
    listed, listdir, root = [], os.listdir, empty.path("any").parents[1]
    monkeypatch.setattr("skills_store.disk.entries.BATCH_LISTING_S", 3600)
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(str(path)) or listdir(path))
    empty.repository.commit({f"page{number}.md": runbook(f"page{number}") for number in range(40)})

    assert list(empty.sync().values()) == ["created"] * 40
    assert 0 < listed.count(str(root)) < 20
