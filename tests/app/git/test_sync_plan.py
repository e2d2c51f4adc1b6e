"""One skill's plan, decided with no git and no database."""

from dataclasses import replace

import pytest

from app.git.pairs import ConflictVersion, Pair, Version
from app.git.plan import Sides, plan
from state.records.revisions import Revision

BASE, OURS, THEIRS, BOTH = b"base\n", b"ours\n", b"theirs\n", b"ours and theirs\n"
LIVE = Revision("channel/T1/COPS", "dns", "create", "git", 0, "digest", None)


def sides(base, ours, theirs, merged=None, *, file="dns", **more):
    """The skill `dns`, which both sides last had as dns.md, and whose file is now called `file`."""
    pair = Pair.new("dns", LIVE if ours else replace(LIVE, digest=None) if base else None)
    if base:
        pair = pair.with_row(path="dns.md").with_texts(called="dns")
        pair = pair.with_base(Version(path="dns.md", text=base.decode(), blob="old"))
    version = theirs and Version(path=f"{file}.md", text=theirs.decode(), blob="new")
    return Sides(pair, ours, version, merged, **{"spellings": (file,), "free_name": file} | more)


@pytest.mark.parametrize(
    ("given", "status", "written", "is_pushed"),
    [
        (sides(None, None, THEIRS), "created", THEIRS, False),
        (sides(BASE, BASE, BASE, BASE), "unchanged", None, False),
        (sides(BASE, BASE, THEIRS, THEIRS), "updated", THEIRS, False),
        (sides(BASE, OURS, THEIRS, BOTH), "merged", BOTH, True),
        (sides(BASE, BASE, BASE, BASE, file="resolver"), "moved", BASE, False),
        (sides(BASE, OURS, BASE, OURS, file="resolver"), "moved", OURS, True),
        (sides(BASE, BASE, None), "deleted", None, False),
        (sides(BASE, None, None), "unchanged", None, False),
        (sides(None, OURS, None), "unchanged", None, True),
        (sides(BASE, OURS, BASE, OURS), "unchanged", None, True),
        (sides(BASE, None, BASE), "unchanged", None, True),
        (sides(BASE, OURS, THEIRS), "conflict", None, False),
        (sides(BASE, OURS, None), "conflict", None, False),
        (sides(BASE, None, THEIRS), "conflict", None, False),
        (sides(BASE, None, BASE, supporting='{"new.sh": "100644 blob"}'), "conflict", None, False),
        (sides(BASE, None, THEIRS, is_name_taken=True, free_name="ops-dns"), "created", THEIRS, False),
        (sides(BASE, BASE, None, is_excluded=True), "deleted", None, False),
        (sides(BASE, BASE, None, is_excluded=True, is_from_file=False), "unchanged", None, True),
        (sides(BASE, OURS, None, is_excluded=True), "unchanged", None, True),
    ],
)
def test_what_is_written_and_what_is_left_to_push(given, status, written, is_pushed):
    made = plan(given)
    assert (made.status, made.text if made.writes_text else None, made.after.row.ahead) == (status, written, is_pushed)


def test_a_conflict_keeps_the_base_and_any_other_plan_takes_gits_side_for_it():
    assert plan(sides(BASE, OURS, THEIRS)).after.texts.ancestor == BASE
    after = plan(sides(BASE, OURS, THEIRS, BOTH)).after
    assert (after.texts.ancestor, after.row.blob) == (THEIRS, "new")


def test_a_rename_is_a_step_of_its_own_that_leaves_the_base_alone():
    made = plan(sides(BASE, BASE, THEIRS, THEIRS, file="resolver"))
    assert (made.renamed.name, made.renamed.texts.ancestor) == ("resolver", BASE)
    assert (made.after.name, made.after.texts.ancestor) == ("resolver", THEIRS)


def test_if_both_sides_renamed_it_slacks_name_is_pushed():
    given = sides(BASE, BASE, BASE, BASE, file="resolver")
    made = plan(replace(given, pair=replace(given.pair, latest=replace(LIVE, name="lookup"))))
    assert (made.renamed, made.after.name, made.after.row.ahead) == (None, "lookup", True)


def test_a_conflict_that_git_has_mended_loses_its_card():
    given = sides(BASE, OURS, OURS, OURS)
    waiting = given.pair.with_texts(offer=ConflictVersion(path="dns.md", approval="card"))
    assert plan(replace(given, pair=waiting)).after.texts.offer is None
