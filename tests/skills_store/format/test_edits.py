import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_store.format.document import decode, parse
from skills_store.format.edits import PatchError, compose, patch, rename
from skills_store.problems import UnusableError

OLD = b"""---
# Reviewed each quarter
name: deploy
description: >
  Check the
  deployment.
# Who to ask
metadata:
  owner: sre  # not dev
---
1. Restart the web pod on port 80.
2. Restart the job pod on port 81.

---
Done.
"""


def strictly(raw):
    return yaml.safe_load(re.match(r"(?s)---\r?\n(.*?\n)---\r?\n", raw.decode("utf-8-sig"))[1])


def test_a_new_skill_looks_as_the_manual_shows():
    assert compose("a", "Check it.", "Run it.", None) == b"---\nname: a\ndescription: Check it.\n---\n\nRun it.\n"


@settings(max_examples=200)
@given(
    st.sampled_from(["a", "503", "1e3", "no", "null", "2024-01-01", "-", "0o7", "_1"]),
    (st.text(st.characters(codec="utf-8", exclude_characters="\r")) | st.text("a: #'\"-\n\\")).filter(str.strip),
    st.sampled_from([None, OLD, b"---\n{name: a, x: b}\n---\nText", b"---\n  name: a\n  x: b\n---\nText", b"\0"]),
)
def test_any_name_and_description_survive_a_strict_reader(name, description, previous):
    raw = compose(name, description, "Text", previous)
    assert (strictly(raw)["name"], strictly(raw)["description"]) == (name, description.strip())
    assert parse(decode(raw)).problems == ()


def test_writing_over_a_skill_keeps_its_other_keys_and_comments():
    raw = compose("deploy", "Notes in #oncall", "New.", OLD)
    head = OLD[: OLD.index(b"1. ")].replace(b">\n  Check the\n  deployment.", b'"Notes in #oncall"')
    assert raw == head + b"\nNew.\n"


def test_writing_what_is_there_changes_nothing():
    document = parse(decode(OLD))
    assert compose("deploy", document.description, document.body, OLD) == OLD
    assert compose("deploy", document.description, OLD.decode(), OLD) == OLD


def test_a_windows_file_keeps_one_header_and_its_line_endings():
    raw = compose("deploy", "New.", "One\nTwo", b"\xef\xbb\xbf" + OLD.replace(b"\n", b"\r\n"))
    assert raw == b"\xef\xbb\xbf" + compose("deploy", "New.", "One\nTwo", OLD).replace(b"\n", b"\r\n")


def test_content_that_brings_a_header_gets_no_second_one():
    raw = compose("a", "Ours.", "---\nname: b\ndescription: Theirs.\nlicense: MIT\n---\nText", None)
    assert raw == b"---\nname: a\ndescription: Ours.\nlicense: MIT\n---\n\nText\n"


@pytest.mark.parametrize("content", ["---\nkind: Pod\n---\nkind: Job", "---\nname: playbook\nhosts: all", "---\nText"])
def test_content_that_opens_with_a_rule_or_yaml_is_kept(content):
    assert parse(decode(compose("a", "Ours.", content, None))).body.strip() == content


def test_a_header_that_we_rewrite_becomes_valid_yaml():
    raw = compose("a", "New.", "Text", b"---\nname: a\n# why\nhint: use: this\nx: 1\nx: 2\n---\nOld")
    assert strictly(raw) == {"name": "a", "description": "New.", "hint": "use: this", "x": 2}
    assert b"# why" in raw


@pytest.mark.parametrize(("description", "content"), [(" ", "Text"), ("Fine", "\n"), ("Fine", "\ud83d")])
def test_an_empty_or_broken_field_is_refused(description, content):
    with pytest.raises(UnusableError):
        compose("a", description, content, None)


@pytest.mark.parametrize("new", ["echo $$", "sed 's/a/$&/'", r"\1 \g<0>", ""])
def test_a_patch_is_literal(new):
    assert patch(OLD, "web pod", new, replace_all=False) == OLD.replace(b"web pod", new.encode())


def test_a_line_feed_in_a_patch_stands_for_the_files_own_ending():
    raw = b"\xef\xbb\xbf" + OLD.replace(b"\n", b"\r\n") + b"mixed\n"
    assert patch(raw, "80.\n2.", "80.\nWait.\n2.") == raw.replace(b"80.\r\n", b"80.\r\nWait.\r\n")


def test_an_ambiguous_patch_names_the_lines_unless_all_are_meant():
    with pytest.raises(UnusableError, match=r"2 times \(lines 11, 12\).*replace_all"):
        patch(OLD, "Restart", "Stop")
    with pytest.raises(UnusableError, match="2 times"):
        patch(b"Say aaa", "aa", "b")
    assert patch(OLD, "Restart", "Stop", replace_all=True) == OLD.replace(b"Restart", b"Stop")


def test_a_failed_patch_can_be_told_in_a_callers_own_words():
    with pytest.raises(PatchError) as failed:
        patch(b"Wait.\nWait.\n", "Wait", "Go")

    fault = "occurs 2 times (lines 1, 2). Include more of the text around it"
    assert str(failed.value) == f"old_text {fault}, or set replace_all."
    assert failed.value.worded("The text") == f"The text {fault}."


def test_a_near_miss_changes_nothing_and_shows_the_nearest_text():
    with pytest.raises(UnusableError, match=r"line 12: “2\. Restart the job pod on port 81"):
        patch(OLD, "Restart the jobs pod on port 81", "x")


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("", "x", "Read the skill"),
        ("name: deploy", "name: other", "cannot change the skill's name"),
        ("description: >\n  Check the\n  deployment.\n", "", "description"),
        ("---\n# Reviewed", "# Reviewed", "header"),
        ("dev\n---\n", "dev\n", "header"),
        ("dev\n---\n1.", "dev\n0.", "header"),
        ("Done", "x" * 2_000_000, "limit"),
    ],
    ids=range(7),
)
def test_a_patch_that_would_spoil_the_file_says_what_to_do(old, new, advice):
    with pytest.raises(UnusableError, match=advice):
        patch(OLD, old, new)


@pytest.mark.parametrize("new", ["it: now", "it in #oncall"])
def test_a_patched_description_still_survives_a_strict_reader(new):
    raw = patch(compose("a", "Check that", "Text", None), "that", new)
    assert strictly(raw)["description"] == f"Check {new}"


def test_renaming_touches_only_the_name():
    assert rename(OLD, "503") == OLD.replace(b"name: deploy", b'name: "503"')
    assert rename(b"No header", "a") == b"No header"
