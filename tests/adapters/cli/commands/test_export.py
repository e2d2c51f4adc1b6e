"""`skills export` into a folder that has files already."""

from contextlib import closing

import pytest

from tests.support.installation import OPS, Installation, skill_text

HERE = ("--scope", OPS)


@pytest.fixture
def bot(tmp_path):
    (tmp_path / "tree/drain/scripts").mkdir(parents=True)
    (tmp_path / "tree/drain/SKILL.md").write_bytes(skill_text("drain"))
    (tmp_path / "tree/drain/scripts/drain.sh").write_text("kubectl drain\n")
    with closing(Installation(tmp_path, None)) as made:
        made.run("skills", "import", tmp_path / "tree", *HERE)
        assert made.run("skills", "export", tmp_path / "out", *HERE).exit_code == 0
        yield made


@pytest.mark.parametrize("path", ["drain/SKILL.md", "drain/scripts/drain.sh"])
@pytest.mark.parametrize("mine", [b"My own work.\n", b"\xff" * 2_000_000], ids=["edited", "unreadable"])
def test_a_file_that_differs_is_named_and_kept_until_overwrite(bot, tmp_path, path, mine):
    file = tmp_path / "out" / path
    file.write_bytes(mine)
    bot.save("later")

    result = bot.run("skills", "export", tmp_path / "out", *HERE)

    assert (result.exit_code, file.read_bytes() == mine) == (1, True)
    assert f"{file} differs" in result.stderr and "--overwrite" in result.stderr
    assert (tmp_path / "out/later/SKILL.md").exists()
    assert bot.run("skills", "export", tmp_path / "out", "--overwrite", *HERE).exit_code == 0
    assert file.read_bytes() == (tmp_path / "tree" / path).read_bytes()


def test_a_checkout_with_other_line_endings_does_not_differ(bot, tmp_path):
    (tmp_path / "out/drain/SKILL.md").write_bytes(skill_text("drain").replace(b"\n", b"\r\n"))
    assert bot.run("skills", "export", tmp_path / "out", *HERE).exit_code == 0


def test_nothing_is_written_through_a_link_and_the_rest_is_exported(bot, tmp_path):
    bot.save("zones")
    (tmp_path / "mine").mkdir()
    (tmp_path / "other").mkdir()
    (tmp_path / "other/drain").symlink_to(tmp_path / "mine")

    result = bot.run("skills", "export", tmp_path / "other", "--overwrite", *HERE)

    assert (result.exit_code, list((tmp_path / "mine").iterdir())) == (1, [])
    assert "SKILL.md could not be written" in result.stderr and (tmp_path / "other/zones/SKILL.md").exists()
