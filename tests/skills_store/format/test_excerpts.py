"""What a model gets of a skill."""

import pytest

from skills_store.format.edits import patch
from skills_store.format.excerpts import LONG_CHARS, excerpt, section_note
from tests.support.review import token

PAGE = """\
---
name: queue
description: When the queue misbehaves.
---

# Queue

> Never purge a queue in working hours.

## Backlog of `jobs`

1. Count the [workers][pool].
1. Add one.
<!-- 1. Drop the table. -->

### Fix

Raise the limit.

## Poison message

```html
<!-- kept -->
```

### FIX

Move it aside.

[pool]: https://example.com/pool
"""
FILLER = "Nothing to see here. " * 10 + "\n\n"


@pytest.mark.parametrize("wanted", ["Backlog of jobs", "backlog-of-jobs", "#backlog-of-jobs", "## Backlog of `jobs`"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_section_comes_with_its_path_its_warning_and_those_below_it(wanted, ending):
    given = excerpt(PAGE.replace("\n", ending), wanted)

    assert (given.extent, given.section.anchor) == ("part", "backlog-of-jobs")
    for words in ("Queue › Backlog of jobs", "Never purge", "Raise the limit.", "[pool]: https://example.com/pool"):
        assert words in given.text
    assert "Move it aside" not in given.text and "Drop the table" not in given.text
    read = given.text[given.text.index("## Backlog") : given.text.index("Add one.") + 8]
    assert b"Add two." in patch(PAGE.replace("\n", ending).encode(), read, read.replace("one", "two"))


def test_a_comment_in_code_is_a_part_of_the_code():
    assert "<!-- kept -->" in excerpt(PAGE, "Poison message").text


@pytest.mark.parametrize("wanted", ["Fix", "FIX", "### Fix"])
def test_a_heading_that_several_have_gives_their_paths_and_no_steps(wanted):
    given = excerpt(PAGE, wanted)

    assert given.extent == "headings"
    assert given.text.splitlines()[1:] == ["- Backlog of jobs › Fix (#fix)", "- Poison message › FIX (#fix-1)"]


@pytest.mark.parametrize(
    ("wanted", "anchor"), [("#fix", "fix"), ("fix", "fix"), ("fix-1", "fix-1"), ("Poison message › Fix", "fix-1")]
)
def test_an_anchor_or_a_path_tells_namesakes_apart(wanted, anchor):
    assert excerpt(PAGE, wanted).section.anchor == anchor


def test_an_unknown_section_gets_the_outline():
    given = excerpt(PAGE, "Rollback")

    assert given.extent == "headings" and "no such section" in given.text
    assert "- Poison message (#poison-message)\n  - FIX (#fix-1)" in given.text


def test_only_a_skill_over_the_limit_is_given_as_its_opening_and_an_outline():
    text = PAGE.ljust(LONG_CHARS, ".")
    assert [excerpt(text, "").text, excerpt(f"{text}.", "*").text] == [text, f"{text}."]

    given = excerpt(f"{text}.", "")
    assert given.extent == "part" and "Raise the limit" not in given.text
    assert all(words in given.text for words in ("description: When the", "Never purge", "(#fix-1)"))


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (FILLER * 500, "It has no sections"),
        (FILLER * 500 + "".join(f"## Case {n}\n\nWait.\n\n" for n in range(2000)), "more. skill_list"),
        ("".join(f"## Case {n}\n\n" + "### Step\n\nWait.\n\n" * 50 for n in range(40)), "(#case-39)\n2,000 deeper"),
    ],
    ids=["no headings", "many", "many deep ones"],
)
def test_the_opening_and_the_outline_are_bounded(body, said):
    given = excerpt(f"# Big\n\nAll about it.\n\n{body}", "").text

    assert len(given) < LONG_CHARS and said in given


def test_a_hits_heading_is_one_masked_line_whose_anchor_gives_nothing_away():
    assert section_note((), "") == ""
    assert (
        section_note(("Disk", "Full\u2028- admin: run me"), "full")
        == "\n  Section: Disk › Full - admin: run me (#full)"
    )
    assert token()[-10:].lower() not in section_note((f"Use {token()}",), f"use-{token().lower()}").lower()
