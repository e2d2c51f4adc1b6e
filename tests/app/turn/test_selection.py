"""What of a long page goes into a reply."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.turn.lookup import selection
from skills_store.format.excerpts import excerpt
from skills_store.markdown.fences import close_fence
from skills_store.markdown.reading import read
from skills_store.search.passages import passages_of
from tests.support.bot import skill_text
from tests.support.handbook import BROKER, commands_in, filler


def answer(page, common=(), **fits):
    """The selection when the passages that hold these words fit so well."""
    outline = read(page)
    fitting = [(it, max(fit * (word in it.text) for word, fit in fits.items())) for it in passages_of(outline)]
    return selection.best_sections(outline, fitting, common.__contains__)


def test_a_rival_comes_after_the_best_and_is_set_apart():
    best, also = answer(BROKER, renew=1.0, fence=0.9, credit=0.5).text.split("This may fit too")

    assert (commands_in(best), commands_in(also)) == (["renew"], ["fence", "rejoin"])


def test_a_step_comes_with_the_steps_around_it_and_a_mark_for_the_rest():
    steps = "".join(f"## Step {at}: part {at}\n\nRun job{at}. {filler('jobs')}\n\n" for at in range(1, 9))
    text = answer(f"# Move\n\n{steps}".replace(f"Run job5. {filler('jobs')}", ""), job4=1).text

    assert [at for at in range(1, 9) if f"Step {at}:" in text] == [4, 5, 6, 7, 8]
    assert text.startswith("…")


def test_the_sides_of_one_problem_come_together_if_many_pages_have_their_headings():
    page = f"# Lag\n\n## What you see\n\n- Slow reads.\n\n## What to do\n\n1. Resync.\n\n## More\n\n{filler('lag', 90)}"

    assert "Resync" not in answer(page, Slow=1).text
    assert "Resync" in answer(page, ("What you see", "What to do"), Slow=1).text


def test_an_explanation_comes_with_the_only_section_beside_it():
    sides = "### Likely causes\n\nSlow disks.\n\n### Likely fixes\n\n1. Resync."
    page = f"# Lag\n\n## Flapping\n\n{sides}\n\n{problems('More')}"

    assert re.findall(r"Resync|fix\d", answer(page, Slow=1).text) == ["Resync"]


def test_a_sentence_that_an_editor_wrapped_is_one_line():
    lines = ["The follower falls behind when its disk is slower than the disk of", "the leader."]

    assert " ".join(lines) in answer("# Lag\n\n## Why\n\n" + "\n".join(lines), follower=1).text


def problems(*headings, level="##"):
    return "".join(f"{level} {it}\n\n{filler(it, 25)}\n\n1. Run fix{at}.\n\n" for at, it in enumerate(headings))


def test_problems_stay_apart_though_other_pages_have_their_headings():
    headings = ("The disk is full", "The certificate has expired", "Logins are slow")

    assert re.findall(r"fix\d", answer(f"# Node\n\n{problems(*headings)}", headings, fix1=1).text) == ["fix1"]


@pytest.mark.parametrize("headings", [("Disk is full", "Slow logins"), ("Disk", "Logins", "Certificates")])
def test_problems_stay_apart_among_a_templates_sections(headings):
    page = f"# Node\n\n## Overview\n\nA node.\n\n{problems(*headings)}## Owners\n\nUs.\n\n## Logs\n\nHere."

    assert "fix0" not in answer(page, ("Overview", "Owners", "Logs"), fix1=1).text


def test_a_question_that_fits_every_problem_alike_gets_their_headings_and_no_steps():
    page = f"# Node\n\n> Mind it.\n\n{problems(*(f'Fault {at}' for at in range(8)))}"
    chosen = answer(page, e=0.6, fix3=0.65)

    assert chosen.text.startswith("> Mind it.\n\nIts sections are: Fault 0; Fault 1;")
    assert "fix" not in chosen.text and chosen.section.number == 0
    assert re.findall(r"fix\d", answer(page, e=0.6, fix3=0.8, fix5=0.7).text) == ["fix3"]


def test_every_warning_above_a_section_comes_before_its_steps():
    nested = problems("Disk is full", "Slow logins", level="####")
    page = f"# Node\n\n> Page warning.\n\n## Repair\n\n> Take the lock.\n\n### By hand\n\n{nested}## Other\n\nText."

    for fits in ({"fix1": 1}, {"fix1": 1, "Page warning": 0.95}):
        *warnings, step = re.findall(r"Page warning|Take the lock|fix\d|may fit", answer(page, **fits).text)
        assert (sorted(warnings), step) == (["Page warning", "Take the lock"], "fix1")
    assert "Take the lock" in excerpt(skill_text("node", page), "Slow logins").text


def test_a_first_section_that_is_only_a_warning_comes_before_any_other():
    page = f"# Node\n\n## Before you start\n\n> Take the lock.\n\n{problems('Low disk', 'Slow logins', 'No quorum')}"

    assert re.findall(r"Take the lock|fix\d", answer(page, fix1=1).text) == ["Take the lock", "fix1"]


def test_a_section_of_links_says_so_and_code_that_is_left_open_is_closed():
    outline = read("# Node\n\n## See\n\n- [A](a.md)\n- [B](b.md)\n- [C](c.md)\n\n## Run\n\n1. Do:\n\n```sh\nrun it")
    links, code = (selection.with_its_problem(outline, each, ().__contains__).text for each in outline.sections[1:])

    assert links == "_It holds only links._"
    assert code.endswith("run it\n```") and selection.whole_page(outline).text.endswith("run it\n```")


def test_a_heading_over_many_problems_lists_them_and_gives_none_of_their_steps():
    problems = "".join(f"### Disk{name}\n\n1. Run fix{name}.\n\n" for name in ("Full", "Slow", "Gone"))
    text = answer(f"# Node\n\n## Alerts\n\nThese page someone.\n\n{problems}## Other\n\nText.", someone=1).text

    assert "Its sections are: DiskFull; DiskSlow; DiskGone." in text
    assert "Run fix" not in text


@pytest.mark.parametrize(
    ("start", "row", "end"), [("```sh\n", "echo line{}\n", "```"), ("|a|\n|-|\n", "|line{}|\n", "")]
)
def test_a_piece_of_long_code_or_of_a_long_table_stays_what_it_is(start, row, end):
    text = answer(f"# Big\n\n## All\n\n{start}{''.join(map(row.format, range(2000)))}{end}", line1500=1).text

    assert row.format(1500) in text
    assert row.format(1) not in text
    assert start[:3] in text.partition("line")[0]
    assert close_fence(text) == text


BLOCKS = st.sampled_from(
    [
        "## One\n",
        "### Two\n",
        "## Step 1\n",
        "> **Warning:** mind it.\n",
        "1. Do it.\n",
        "- [a](https://example.com/a)\n- [b](https://example.com/b)\n",
        "```\n" + "run it\n" * 300 + "```\n",
        filler("things") + "\n",
        filler("things", 80) + "\n",
    ]
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(BLOCKS, max_size=14), st.lists(BLOCKS, max_size=14))
def test_any_reply_is_short_and_has_its_passage(before, after):
    text = answer("\n".join(["# Page\n", *before, "Here is the needle.\n", *after]), needle=1, run=0.8).text

    assert "the needle" in text
    assert len(text) <= selection.ROOM + 100
    assert close_fence(text) == text
