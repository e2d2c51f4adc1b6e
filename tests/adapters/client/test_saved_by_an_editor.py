"""A pulled copy is edited when its text has changed, and not when an editor has only saved it."""

import codecs
import json

import pytest

from adapters.client.record import RECORD, pulled_into
from skills_store.format.document import digest
from tests.adapters.client.test_pull import channel, pull
from tests.support.laptop import skill

TEXT = skill("drain", "Run:\n```yaml\nnode:\n  drain: true\n```")
WINDOWS = TEXT.replace("\n", "\r\n")
SAVES = {
    "crlf": lambda raw: raw.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"),
    "lf": lambda raw: raw.replace(b"\r\n", b"\n"),
    "bom": lambda raw: codecs.BOM_UTF8 + raw,
    "last newline": lambda raw: raw.rstrip() if raw.endswith(b"\n") else raw + b"\n",
}
each_save = pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "drain/SKILL.md"


@each_save
@pytest.mark.parametrize("text", [TEXT, WINDOWS, TEXT.replace(":\n", ":\r\n") + "\n\n\n"], ids=["lf", "crlf", "mixed"])
def test_a_copy_that_was_only_saved_stays_unchanged_and_goes_with_its_skill(tmp_path, file, save, text):
    pull(channel({"drain": text}), tmp_path)
    file.write_bytes(save(file.read_bytes()))

    assert pulled_into(tmp_path)["drain"].has(file)
    assert pull(channel({"drain": text}), tmp_path).unchanged == ["drain"]
    assert file.read_bytes().startswith(b"---")  # Codex passes over a file with a byte-order mark
    assert pull(channel({}), tmp_path).removed == ["drain"]


@each_save
@pytest.mark.parametrize("text", [TEXT, WINDOWS, TEXT.rstrip()], ids=["lf", "crlf", "no last newline"])
def test_so_does_one_whose_record_has_only_the_digest_of_its_bytes(tmp_path, file, save, text):
    pull(channel({"drain": text}), tmp_path)
    written = {"scope": "#oncall", "channel": "#oncall", "digests": [digest(file.read_bytes())]}
    (tmp_path / RECORD).write_text(json.dumps({"drain": written}))
    file.write_bytes(save(file.read_bytes()))

    assert pull(channel({"drain": skill("drain", "New.")}), tmp_path).updated == ["drain"]


@pytest.mark.parametrize(("old", "new"), [("  drain", "drain"), ("  drain", "\tdrain"), ("true", "true ")])
def test_changed_white_space_in_code_is_an_edit(tmp_path, file, old, new):
    pull(channel({"drain": TEXT}), tmp_path)
    file.write_text(mine := TEXT.replace(old, new))

    assert "edited here" in pull(channel({"drain": skill("drain", "New.")}), tmp_path).kept["drain"]
    assert file.read_text() == mine
