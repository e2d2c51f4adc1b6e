import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_store.format.diffs import diff

STEPS = "".join(f"{number}. Do the step with care, then wait.\n" for number in range(20))


def test_two_edits_both_show():
    change = diff(STEPS.encode(), STEPS.replace("\n1. Do", "\n1. Skip").replace("18. Do", "18. Undo").encode())
    assert (change.added, change.removed, change.mostly_removed, change.text.count("@@ -")) == (2, 2, False, 2)
    assert "+1. Skip" in change.text
    assert "+18. Undo" in change.text


@pytest.mark.parametrize(
    ("after", "shown"),
    [
        (b"ab\r\n", "+ab␍"),
        (b"\xef\xbb\xbfab\n", "+<U+FEFF>ab"),
        (b"ab", "No newline"),
        (b"ab \n", "+ab·"),
        (b"a\xffb\n", "<0xFF>"),
        *((f"a{chr(code)}b\n".encode(), f"<U+{code:04X}>") for code in (0x200B, 0x202E, 0xA0, 0x2028, 0xE0101, 0x1B)),
    ],
)
def test_an_invisible_change_is_made_visible(after, shown):
    assert shown in diff(b"ab\n", after).text


def test_a_plan_saved_in_place_of_the_skill_is_flagged():
    assert diff(STEPS.encode(), b"I will add a step.\n").mostly_removed
    for after in (STEPS.replace("\n", "\r\n"), STEPS.replace("\n", " "), STEPS + STEPS):
        assert not diff(STEPS.encode(), after.encode()).mostly_removed


def test_creating_and_deleting_count_every_line():
    assert (diff(None, STEPS.encode()).added, diff(STEPS.encode(), None).removed, diff(None, None).text) == (20, 20, "")


def test_a_small_change_in_a_large_repetitive_file_stays_small():
    lines = b"a\nb\n" * 20_000
    change = diff(lines + lines, lines + b"new\n" + lines)
    assert (change.added, change.removed) == (1, 0)


def test_sections_that_swap_places_are_not_cut_up_at_their_blank_lines_and_fences():
    drain, restart = (
        f"## {step}\n\n```\nkubectl {step}\n```\n\nWait for the {step}.\n\n" for step in ("drain", "restart")
    )
    rows = diff((drain + restart).encode(), (restart + drain).encode()).text.splitlines()[1:]
    assert sorted(re.findall(r"[+-]+", "".join(row[0] for row in rows))) == ["+" * 8, "-" * 8]


def test_a_stretch_that_is_too_long_to_compare_shows_as_replaced():
    change = diff(b"top\n" + b"a\nb\n" * 5000, b"top\n" + b"b\na\n" * 5000)
    assert (change.added, change.removed) == (10_000, 10_000)


LINES = st.lists(st.sampled_from("abcdefghij"), max_size=30)


@settings(max_examples=200)
@given(LINES, LINES)
def test_applying_the_diff_gives_the_new_text(old, new):
    result, at = [], 0
    for row in diff(*("".join(f"{line}\n" for line in side).encode() for side in (old, new))).text.splitlines():
        if hunk := re.match(r"@@ -(\d+)(,0)?", row):
            start = int(hunk[1]) - (not hunk[2])
            result, at = result + old[at:start], start
            continue
        if row[0] != "+":
            assert old[at] == row[1:]
            at += 1
        if row[0] != "-":
            result.append(row[1:])
    assert result + old[at:] == new


def test_of_two_lines_that_swap_places_the_upper_one_moves_down():
    assert diff(b"Drain.\nCordon.\n", b"Cordon.\nDrain.\n").text == "@@ -1,2 +1,2 @@\n-Drain.\n Cordon.\n+Drain."
