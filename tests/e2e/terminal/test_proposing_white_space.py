"""What an editor does on saving is no part of a proposal. White space in code is."""

import codecs

import pytest

from tests.e2e.terminal.test_proposing import HEADER, approve, me  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


async def test_spaces_that_i_take_off_a_line_of_code_are_proposed_with_my_other_edit(bot, me):
    bot.path("drain").write_text(HEADER + "Cordon it.  \nThen:\n```sh\ncat <<EOF\nweb3\nEOF \n```\nReboot it.\n")
    await me.pull()
    for old, new in (("it.  \n", "it.\n"), ("EOF \n", "EOF\n"), ("Reboot", "Restart")):
        me.edit(old, new)

    await me.propose()
    await approve(bot)

    assert bot.read("drain") == HEADER + "Cordon it.  \nThen:\n```sh\ncat <<EOF\nweb3\nEOF\n```\nRestart it.\n"


async def test_a_file_that_i_save_again_after_proposing_it_still_follows_the_channel(bot, me):
    me.edit()
    await me.propose()
    me.file.write_bytes(codecs.BOM_UTF8 + me.file.read_bytes().replace(b"\n", b"\r\n"))
    assert "your proposal waits" in (await me.pull()).stderr

    await approve(bot)
    bot.path("drain").write_text(bot.read("drain").replace("gently", "at once"))

    assert (await me.pull()).stderr == ""
    assert "at once" in me.file.read_text()


async def test_a_new_skill_of_mine_keeps_its_built_in_name_on_my_machine(bot, me):
    (file := me.home / "out/debug/SKILL.md").parent.mkdir()
    file.write_text("---\ndescription: Debug a node.\n---\nRead its log.\n")
    await me.propose(file)
    await approve(bot)

    await me.pull()

    assert sorted(path.name for path in (me.home / "out").glob("[a-z]*")) == ["debug", "drain"]
