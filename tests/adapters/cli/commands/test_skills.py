import os
from contextlib import closing
from datetime import UTC, datetime

import pytest
from sqlalchemy import text

from app.skills.edits import Delete
from app.skills.writer import Source
from state.records import channels, usage
from tests.support.installation import ALICE, OPS, WEB, Installation, skill_text

HERE = ("--scope", OPS.key)


@pytest.fixture
def bot(tmp_path):
    with closing(Installation(tmp_path, None)) as installation:
        yield installation


@pytest.fixture
def either(database_url, tmp_path):
    with closing(Installation(tmp_path, database_url)) as installation:
        yield installation


def test_the_operator_finds_a_channels_skills_and_no_others(bot):
    bot.save("disk-full", "Remove old logs.\n", description="A node is out of disk space")
    bot.save("deploy", description="Roll out a release")
    bot.save("cache", scope=WEB)
    bot.call(channels.set_name, OPS.id, "ops", "T1")
    assert bot.json("skills", "scopes") == [
        {"scope": OPS.key, "skills": 2, "channel": "ops"},
        {"scope": WEB.key, "skills": 1, "channel": None},
    ]
    assert [row["name"] for row in bot.json("skills", "list", *HERE)] == ["deploy", "disk-full"]
    nowhere = {"section": None, "anchor": None}
    assert bot.json("skills", "search", "no space left on the disk", "--limit", 1, *HERE) == [
        {"name": "disk-full", "description": "A node is out of disk space", "confident": True} | nowhere
    ]


def test_a_channel_that_has_no_skills_yet_is_listed_with_the_scope_that_git_needs(bot, monkeypatch):
    bot.call(channels.set_name, OPS.id, "ops", "T1")
    assert bot.json("skills", "scopes") == [{"scope": OPS.key, "skills": 0, "channel": "ops"}]
    monkeypatch.setenv("SKILLBOOK_SKILLS__SCOPE", "user")
    assert bot.json("skills", "scopes") == []


@pytest.mark.parametrize("spelling", ["#ops", "#OPS", "channel/t1/cops/", "channel/T1/CLATER"])
def test_a_channel_is_found_by_its_name_or_by_a_later_id(bot, spelling):
    bot.save("deploy")
    bot.call(channels.set_name, OPS.id, "ops")
    bot.call(channels.add_alias, OPS.id, "CLATER")
    assert [row["name"] for row in bot.json("skills", "list", "--scope", spelling)] == ["deploy"]


def test_the_first_skills_can_be_imported_into_a_channel_by_its_name(bot, tmp_path):
    bot.call(channels.set_name, OPS.id, "ops", "T1")
    (tmp_path / "deploy.md").write_text("# Deploy\n\nCheck the pods.\n")
    assert bot.run("skills", "import", tmp_path / "deploy.md", "--scope", "#ops").exit_code == 0
    assert bot.path("deploy").exists()


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["list", "--scope", "ops"], 2, "a channel's id"),
        (["list", "--scope", "channel/../x"], 2, "not a scope"),
        (["list", "--scope", "#opps"], 2, "Did you mean '#ops'?"),
        (["list", "--scope", "#twice"], 2, "C8, C9"),
        (["show", "deplyo", *HERE], 1, "Nearest: deploy"),
        (["show", "../deploy", *HERE], 1, "lower-case letters"),
        (["history", "deplyo", *HERE], 1, "Nearest: deploy"),
        (["history", "deploy", "--diff", "0", *HERE], 1, "no revision 0"),
        (["restore", "deploy", "9" * 30, *HERE], 1, "Its latest is 1"),
        (["move", "deploy", *HERE], 2, "--to-scope"),
        (["move", "deploy", "--to-name", "../x", *HERE], 1, "lower-case letters"),
        (["purge", "deplyo", *HERE], 1, "Nearest: deploy"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(bot, arguments, code, cause):
    bot.save("deploy")
    for channel, name in {OPS.id: "ops", "C8": "twice", "C9": "twice"}.items():
        bot.call(channels.set_name, channel, name, "T1")
    before = bot.files()
    result = bot.run("skills", *arguments)
    assert (result.exit_code, result.stdout, bot.files()) == (code, "", before)
    assert cause in result.stderr


def test_show_and_export_give_the_exact_bytes_and_a_broken_file_harms_no_other(bot, tmp_path):
    raw = b"\xef\xbb\xbf" + skill_text("deploy", "Caf\u00e9  \n\nno last newline").replace(b"\n", b"\r\n")
    bot.by_hand("deploy", raw)
    bot.path("deploy").rename(bot.path("deploy").with_name("skill.md"))
    bot.by_hand("broken", b"\x00\xff\x00")
    assert bot.run("skills", "show", "deploy", *HERE).stdout_bytes == raw
    for _ in range(2):
        result = bot.run("skills", "export", tmp_path / "out", *HERE)
    assert "broken" in result.stderr
    assert {path: path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()} == {
        tmp_path / "out/deploy/SKILL.md": raw
    }


def test_history_starts_by_recording_an_edit_by_hand_and_can_show_its_diff(either):
    either.save("deploy", "one\n", source=Source("UBOB", "first draft", approver="UALICE"))
    either.by_hand("deploy", skill_text("deploy", "two\n"))
    rows = either.json("skills", "history", "deploy", *HERE)
    assert all(datetime.fromisoformat(row.pop("at")).tzinfo == UTC for row in rows)
    assert rows == [
        {"revision": 1, "action": "create", "author": "UBOB", "approver": "UALICE", "reason": "first draft"},
        {"revision": 2, "action": "update", "author": "disk", "approver": None, "reason": None},
    ]
    assert "-one\n+two" in either.run("skills", "history", "deploy", "--diff", 2, *HERE).stdout


def test_a_deleted_skill_is_restored_and_then_moved_with_its_history(either):
    either.save("deploy")
    either.writer.apply(OPS, Delete("deploy"), ALICE)
    assert "is the deletion" in either.run("skills", "restore", "deploy", 2, *HERE).stderr
    assert either.run("skills", "restore", "deploy", 1, *HERE).exit_code == 0
    assert either.run("skills", "move", "deploy", "--to-scope", WEB, *HERE).exit_code == 0
    assert either.files() == {f"{WEB}/deploy/SKILL.md": skill_text("deploy")}
    assert [row["action"] for row in either.json("skills", "history", "deploy", "--scope", WEB)] == [
        "create",
        "delete",
        "restore",
        "move",
    ]


def stored_bytes(bot):
    """All that is in the data folder, and in the files of PostgreSQL's tables."""
    stored = [path.read_bytes() for path in bot.data.rglob("*") if path.is_file()]
    if bot.database.shared:
        files = "SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class WHERE relkind IN ('r', 't')"
        with bot.database.transaction() as connection:
            connection.execute(text("CHECKPOINT"))
            stored += connection.scalars(text(files))
    return b"".join(stored)


def test_a_purge_erases_a_leak_from_the_databases_files_while_the_bot_has_them_open(either):
    leak = os.urandom(8).hex()
    either.save("other")
    either.by_hand("login", skill_text("login", f"{leak}\n" + "Sign in.\n" * 50))
    either.propose("login", skill_text("login", f"It is {leak}\n"))
    either.save("login", "See vault.\n")
    assert either.run("skills", "move", "login", "--to-name", "sign-in", *HERE).exit_code == 0
    assert leak.encode() in stored_bytes(either)
    assert "3 revisions" in either.run("skills", "purge", "sign-in", *HERE).stdout
    assert leak.encode() not in stored_bytes(either)
    assert (either.history("sign-in"), len(either.history("other")), len(either.files())) == ([], 1, 1)
    assert either.json("audit")[-1]["event"] == "purge"


def test_a_purge_that_a_backup_holds_up_says_so_and_can_be_repeated(either, monkeypatch):
    leak = os.urandom(8).hex()
    either.save("login", leak)
    with monkeypatch.context() as patch, either.database.snapshot():
        patch.setattr("state.db.database._SHRED_WAIT_S", 1)
        assert "Purge it again" in either.run("skills", "purge", "login", *HERE).stderr
    assert either.run("skills", "purge", "login", *HERE).exit_code == 0
    assert leak.encode() not in stored_bytes(either)


def test_the_audit_trail_says_who_did_what_by_hand_too(either):
    either.save("deploy", source=Source("UBOB", approver="UALICE"))
    either.by_hand("cache", skill_text("cache"), WEB)
    assert [(row["event"], row["actor"], row["approver"], row["name"]) for row in either.json("audit")] == [
        ("create", "UBOB", "UALICE", "deploy"),
        ("create", "disk", None, "cache"),
    ]
    assert [row["name"] for row in either.json("audit", "--scope", WEB, "--days", 1)] == ["cache"]


def test_usage_shows_what_was_read_what_never_was_and_what_no_skill_answered(either):
    either.save("deploy")
    either.save("unread")
    either.call(usage.record, "a", OPS.id, usage.Usage("a", "answered", 100, 10, {"deploy": OPS.key}, False, None))
    either.call(usage.record, "b", OPS.id, usage.Usage("b", "answered", 50, 5, {}, True, "why\n\x1b[2Jslow?"))
    turns, *skills, question = either.json("usage")
    assert turns == {"kind": "turns", "channel": OPS.id, "turns": 2, "input_tokens": 150, "output_tokens": 15}
    assert [(row["name"], row["reads"]) for row in skills] == [("deploy", 1), ("unread", 0)]
    assert question["question"] == "why\n\x1b[2Jslow?"
    shown = either.run("usage").stdout
    assert "2 turns, 165 tokens" in shown
    assert "why \ufffd[2Jslow?" in shown
