"""Names that are made from files conform to the specification, and skills keep the names that they already have."""

import shutil
from contextlib import closing, contextmanager

import pytest

from skills_store.names import name_from_folder
from tests.support.git import Synced, runbook
from tests.support.installation import OPS, skill_text

TLS = "TLS 1.3 rotation.md"
FILES = {
    TLS: runbook("tls"),
    f"Billing {'0a' * 16}/Rollback {'1b' * 16}.md": runbook("billing"),
    f"Search {'2c' * 16}/Rollback {'3d' * 16}.md": runbook("search"),
    "v1.2/rollback.md": runbook("legacy"),
    "My Tools (v2)/SKILL.md": skill_text("tools").decode(),
    "my_own.name/SKILL.md": skill_text("my_own.name").decode(),
}
NAMES = {"tls-1-3-rotation", "rollback", "search-rollback", "v1-2-rollback", "my-tools-v2", "my_own.name"}
FORMER = {
    "tls-1.3-rotation",
    "rollback",
    f"search-{'2c' * 16}-rollback",
    "v1.2-rollback",
    "my-tools--v2-",
    "my_own.name",
}


@pytest.fixture
def bot(tmp_path):
    with closing(Synced(tmp_path)) as made:
        made.repository.commit(FILES)
        for path, text in FILES.items():
            (tmp_path / "tree" / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "tree" / path).write_text(text)
        yield made


@contextmanager
def named_as_before():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("skills_store.names.conforming", name_from_folder)
        patch.setattr("skills_store.imports.candidates.conforming", name_from_folder)
        patch.setattr("skills_store.imports.candidates.without_page_id", str)
        yield


def imported(bot, tree, *options):
    return {each["name"]: each["status"] for each in bot.json("skills", "import", tree, "--scope", OPS, *options)}


def test_import_makes_names_that_conform_and_leaves_a_chosen_one(bot, tmp_path):
    assert imported(bot, tmp_path / "tree").keys() == NAMES


def test_sync_makes_the_same_names(bot):
    assert bot.sync().keys() == NAMES


def test_skills_that_were_imported_before_keep_their_names_wherever_the_tree_goes(bot, tmp_path):
    with named_as_before():
        assert imported(bot, tmp_path / "tree").keys() == FORMER
    assert imported(bot, tmp_path / "tree") == dict.fromkeys(FORMER, "unchanged")

    moved = shutil.move(tmp_path / "tree", tmp_path / "moved")
    assert imported(bot, moved) == dict.fromkeys(FORMER, "unchanged")
    for path in FILES:
        (moved / path).write_text("All of it is new.\n" + path[:3])
    assert imported(bot, moved, "--replace") == dict.fromkeys(FORMER, "updated")


@pytest.mark.parametrize("how", ["sync", "import"])
def test_the_next_sync_neither_renames_nor_doubles_them(bot, tmp_path, how):
    with named_as_before():
        assert (bot.sync() if how == "sync" else imported(bot, tmp_path / "tree")).keys() == FORMER
    bot.repository.commit({path: f"{text}\nOne more step.\n" for path, text in FILES.items()})
    assert bot.sync() == dict.fromkeys(FORMER, "updated")

    bot.repository.commit({TLS: None})
    bot.sync()
    bot.repository.commit({TLS: runbook("tls")})
    assert bot.sync() == {"tls-1.3-rotation": "created"}
