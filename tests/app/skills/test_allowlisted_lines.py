"""Which lines `pragma: allowlist secret` counts on."""

from contextlib import closing

import pytest

from app.skills.edits import Applied, Patch, Refused, Write, digest_of
from tests.skills_store.guard.test_guard import KEY, TOKEN
from tests.support.git import Synced
from tests.support.installation import ALICE, OPS

PRAGMA = "<!-- pragma: allowlist secret -->"
VALUE, OTHER = "q7Lw" + "2Zr9Xk4T", "Hv3n" + "8Qp1Jd6R"
LINE = f"Log in to the demo box with the password {VALUE} {PRAGMA}"
PAGE = f"# Demo\n\n{LINE}\n\nThen reset it.\n"


@pytest.fixture
def empty(tmp_path):
    with closing(Synced(tmp_path)) as made:
        yield made


@pytest.fixture
def git(empty):
    return empty.repository


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_check_import_and_sync_take_it_and_the_description_does_not_repeat_it(empty, git, ending):
    skill = {"box/SKILL.md": "---\nname: box\ndescription: A box\n---\nSee the notes.\n", "box/notes.md": PAGE}
    git.commit({"demo.md": PAGE.replace("\n", ending), **skill})

    assert [(row["ok"], row["problems"]) for row in empty.json("check", git.work)] == [(True, [])] * 2
    imported = empty.json("skills", "import", git.work, "--scope", "channel/T1/CWEB")
    assert [(row["status"], row["left_behind"]) for row in imported] == [("created", [])] * 2
    assert empty.sync() == {"box": "created", "demo": "created"}
    assert LINE in empty.text("demo") and empty.text("demo").count(VALUE) == 1


@pytest.mark.parametrize("line", [f"token: {TOKEN}", f"url: https://{TOKEN}@example.com", f"key: {KEY!r}"])
def test_it_never_covers_a_known_token_or_a_private_key(empty, git, line):
    git.commit({"demo.md": f"# Demo\n\nReset it.\n\n{line} {PRAGMA}\n"})
    assert empty.sync(code=1) == {"demo": "refused"}


def test_chat_cannot_add_change_or_copy_such_a_line(empty, git):
    git.commit({"demo.md": PAGE})
    empty.sync()
    empty.patch("demo", "Then reset it.", f"Then\n{OTHER} {PRAGMA}")  # with no label, it is no credential

    for old, new in [
        ("Then", f"password: {OTHER} {PRAGMA}\nThen"),
        (VALUE, OTHER),
        (f"box with the password {VALUE}", f"server with the password {VALUE}"),
        ("Then", f"{LINE}\nThen"),
        ("Then", "Password:"),
    ]:
        outcome = empty.writer.apply(OPS, Patch("demo", old, new), ALICE)
        assert isinstance(outcome, Refused) and outcome.rule == "credential", new


def test_once_it_is_gone_only_the_history_brings_it_back(empty, git):
    git.commit({"demo.md": PAGE})
    empty.sync()
    empty.patch("demo", f"{LINE}\n", "")
    assert isinstance(empty.writer.apply(OPS, Patch("demo", "Then", f"{LINE}\nThen"), ALICE), Refused)

    empty.delete("demo")
    empty.restore("demo", 1)
    assert LINE in empty.text("demo")


def test_lines_that_look_alike_when_masked_never_swap_their_values(empty, git):
    def page(*boxes):
        return "".join(f"## {name}\nOpen {name}.\npassword: {value} {PRAGMA}\nClose {name}.\n" for name, value in boxes)

    def rewrite(*names):
        text = page(*((name, "[redacted]") for name in names))
        return empty.writer.apply(OPS, Write("demo", "Boxes", text, digest_of(empty.path("demo").read_bytes())), ALICE)

    git.commit({"demo.md": page(("east", VALUE), ("west", OTHER))})
    empty.sync()

    assert isinstance(rewrite("west", "east"), Refused)
    assert isinstance(rewrite("west"), Applied) and empty.text("demo").endswith(page(("west", OTHER)))
    assert VALUE not in empty.text("demo")


def test_a_patch_cannot_get_at_a_value_that_it_does_not_know(empty, git):
    git.commit({"demo.md": f"# Demo\n\nLog in.\n\n| User | Password |\n|-|-|\n| demo | {VALUE} | {PRAGMA}\n"})
    empty.sync()

    miss = empty.writer.apply(OPS, Patch("demo", f"| demo | ? | {PRAGMA}", "gone"), ALICE)
    assert "nearest text" in miss.reason and VALUE not in miss.reason
    assert isinstance(empty.writer.apply(OPS, Patch("demo", "| demo |", "| demo | x |"), ALICE), Refused)


@pytest.mark.parametrize(
    "passage", [f"| User | Password |\n|-|-|\n| demo | {VALUE} | {PRAGMA}", f"Password:\n{VALUE} {PRAGMA}"]
)
def test_an_edit_cannot_unmask_a_value_by_changing_its_label_on_another_line(empty, git, passage):
    git.commit({"demo.md": f"# Demo\n\nLog in.\n\n{passage}\n"})
    empty.sync()

    refusal = empty.writer.apply(OPS, Patch("demo", "Password", "Note"), ALICE)

    assert refusal.rule == "allowlist" and VALUE not in refusal.reason
    assert isinstance(empty.writer.apply(OPS, Patch("demo", "Password", "The password"), ALICE), Applied)
