"""The cache changes how long a large scope takes, and nothing else."""

import os
from contextlib import closing

import pytest

from skills_store.disk import listing
from skills_store.disk.cache import WORTH_SAVING
from skills_store.disk.folder import SkillFolder
from skills_store.search import profiles
from skills_store.search.index import Index, search
from tests.support.installation import OPS, Installation, skill_text


@pytest.fixture
def large(tmp_path):
    with closing(Installation(tmp_path, None)) as made:
        for n in range(WORTH_SAVING):
            body = f"Drain queue {n % 90}, then {n % 90} more, and see [the rest](gone-{n}.md).\n"
            made.by_hand(f"skill-{n}", skill_text(f"skill-{n}", body, f"About marmalade{n}x"))
        yield made


def health(large):
    return large.json("skills", "health", "--scope", OPS.key)


def test_a_second_run_parses_no_file_and_says_the_same(large, monkeypatch):
    first = health(large)
    monkeypatch.setattr(listing, "parse", None)
    monkeypatch.setattr(profiles, "_read", None)

    assert health(large) == first and sum(each["kind"] == "broken_link" for each in first) == WORTH_SAVING


@pytest.mark.parametrize("damage", [lambda raw: raw, lambda raw: raw[:-999], lambda raw: b"\xff" + raw])
def test_an_edit_shows_whatever_became_of_the_cache(large, damage):
    health(large)
    for path in (large.data / "cache").rglob("*.jsonl"):
        path.write_bytes(damage(path.read_bytes()))

    large.by_hand("skill-7", skill_text("skill-7", "No link.\n", "New"))

    assert sum(each["kind"] == "broken_link" for each in health(large)) == WORTH_SAVING - 1
    assert {"name": "skill-7", "description": "New"} in large.json("skills", "list", "--scope", OPS.key)


def test_a_second_sweep_reads_only_the_file_that_changed_though_it_kept_its_size_and_time(large, monkeypatch):
    def sweep():
        return SkillFolder(large.data / "skills" / OPS.key, large.data / "cache").sweep().skills

    monkeypatch.setattr(listing, "is_settled", lambda _: True)
    path = sweep()["skill-7"].path
    before, read = path.stat(), []
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text(path.read_text().replace("marmalade", "margarine"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    monkeypatch.setattr(listing, "read_file", lambda file: read.append(file) or file.read_bytes())

    skills = sweep()

    assert read == [path]
    assert [skills[name].description for name in ("skill-7", "skill-8")] == ["About margarine7x", "About marmalade8x"]


DAMAGES = {
    "empty": lambda lines: [],
    "cut among the postings": lambda lines: lines[:30],
    "cut among the skills": lambda lines: lines[:150],
    "not Base64": lambda lines: [line.replace(b"A", b"!") for line in lines],
    "other postings": lambda lines: [*lines[:2], *lines[65:1:-1], *lines[66:]],
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_index_is_made_again(large, damage):
    def found():
        return [each["name"] for each in large.json("skills", "search", "marmalade99x", "--scope", OPS.key)]

    found()
    saved = large.data / "cache" / OPS.key / "index.jsonl"
    saved.write_bytes(b"".join(DAMAGES[damage](saved.read_bytes().splitlines(keepends=True))))

    assert found() == ["skill-99"]


def test_a_file_that_changed_while_it_was_indexed_is_not_saved_under_its_old_digest(large):
    folder = SkillFolder(large.data / "skills" / OPS.key, large.data / "cache")
    skills = folder.sweep().skills
    text = skills["skill-7"].path.read_text()
    skills["skill-7"].path.write_text(text + "Damson.")
    Index(folder.cache).sync(skills)
    skills["skill-7"].path.write_text(text)

    (later := Index(folder.cache)).sync(skills)

    assert search([later], "damson", limit=1) == []


def test_a_purge_reaches_the_cache(large):
    def kept():
        return b"".join(path.read_bytes() for path in large.data.rglob("*") if path.is_file())

    health(large)
    large.json("skills", "search", "anything", "--scope", OPS.key)
    assert b"marmalade7x" in (large.data / "cache" / OPS.key / "descriptions.jsonl").read_bytes()

    assert large.run("skills", "purge", "skill-7", "--scope", OPS.key, "--yes").exit_code == 0

    assert b"marmalade7x" not in kept()
