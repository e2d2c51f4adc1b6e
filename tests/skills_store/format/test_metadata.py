from itertools import accumulate, pairwise

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skills_store.format.document import decode, parse
from skills_store.format.form_edits import spliced
from skills_store.format.metadata import review_days, value_in, with_metadata
from skills_store.format.validation import validate
from skills_store.markdown.cuts import split_text
from skills_store.problems import UnusableError
from skills_store.search.finds import written_in

HEAD = "---\nname: a\ndescription: D.\n"


def fields(metadata):
    return parse(f"{HEAD}{metadata}\n---\nBody.\n").fields


@pytest.mark.parametrize("written", ["90", '"90"', "90d", "90 days", "90 # a quarter"])
def test_review_days_as_people_write_it(written):
    assert review_days(fields(f"metadata:\n  review_days: {written}")) == 90


def test_review_days_that_is_no_number_gets_a_warning_and_no_clock():
    raw = f"{HEAD}metadata:\n  review_days: quarterly\n---\nBody.\n".encode()

    assert [each.rule for each in validate(raw, "a")] == ["review_days"] and not review_days(parse(decode(raw)).fields)


def test_an_unquoted_handle_costs_no_other_metadata():
    found = fields("metadata:\n  owner: @payments\n  review_days: 30\n  finds: |\n    DiskFull\n    a: b")

    assert (value_in(found, "owner"), review_days(found), written_in(found)) == ("@payments", 30, ["DiskFull", "a: b"])


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_the_changed_lines_change(ending):
    text = f"{HEAD}metadata:\n    # ours\n    owner: old\n    tier:   1 # high\nlicense: MIT\n---\nBody.\n"

    after = with_metadata(text.replace("\n", ending).encode(), "a", {"owner": "new", "finds": "A\nb c\n"})

    wanted = text.replace("old", "new").replace("license", "    finds: |\n      A\n      b c\nlicense")
    assert after.decode() == wanted.replace("\n", ending)


@given(
    st.sampled_from(["", "metadata:\n", "metadata: {tier: one}\n", "metadata:\n  finds:\n  - A\n  tier: one\n", None]),
    st.text(min_size=1).filter(lambda text: text == text.strip() and "\0" not in text),
)
def test_any_owner_reads_back_in_strict_yaml_whatever_the_layout(metadata, owner):
    raw = b"# Title\n\nThe body.\n" if metadata is None else f"{HEAD}{metadata}---\nThe body.\n".encode()

    after = decode(with_metadata(raw, "a", {"owner": owner}))

    strict = yaml.safe_load(after[4 : after.index("\n---\n")])["metadata"]
    assert strict["owner"] == owner and ("tier" in strict) == ("tier" in (metadata or ""))
    assert after.endswith("The body.\n")


def test_metadata_that_is_only_text_is_not_written_over():
    with pytest.raises(UnusableError, match="Mend that"):
        with_metadata(f"{HEAD}metadata: some notes\n---\nBody.\n".encode(), "a", {"owner": "x"})


@given(st.lists(st.sampled_from(["# H\n", "\n", "```\n", "word ", "  in\n", "x" * 70, "line\r\n", "\t"])).map("".join))
def test_pieces_fit_and_come_back_unchanged_from_a_form_that_trims_them(body):
    pieces = split_text(body, 40)

    assert "".join(pieces) == body and all(len(each) <= 40 for each in pieces)
    places = pairwise(accumulate(map(len, pieces), initial=0))
    typed = [(start, stop, body[start:stop].strip().replace("\r", "")) for start, stop in places]
    assert spliced(body, [each for each in typed if each[2]]) == body
