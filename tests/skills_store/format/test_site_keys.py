"""A site's keys for the owner and the review count where `metadata` does not have ours."""

import pytest

from skills_store.format.document import parse, parse_again
from skills_store.format.metadata import OWNER, metadata_problems, review_days, reviewed_at, value_in, with_metadata


def page(*lines):
    return "\n".join(["---", "name: a", "description: A.", *lines, "---", "Text."])


def fields(*lines):
    return parse_again(page(*lines), "A.").fields


@pytest.mark.parametrize(("given", "days"), [("6 months", 182), ("1 Year", 365), ("2 weeks", 14), ("1month", 30)])
def test_a_period_is_so_many_days(given, days):
    assert review_days(fields(f"review_in: {given}")) == days


@pytest.mark.parametrize("given", ["1970-01-02", '"1970-1-2"', "1970-01-02 10:00:00 +0100"])
def test_a_date_is_its_day(given):
    assert reviewed_at(fields(f"last_reviewed_on: {given}")) == 86_400


@pytest.mark.parametrize(
    ("key", "given"),
    [("review_in", "6"), *(("last_reviewed_on", each) for each in ("01/02/2024", "2024-02-30", "9024-01-01"))],
)
def test_a_value_that_cannot_be_read_is_named_and_ignored(key, given):
    read = fields(f"{key}: {given}")
    (warning,) = metadata_problems(read)
    assert key in warning.message and f"“{given}”" in warning.message
    assert (review_days(read), reviewed_at(read)) == (0, None)


def test_our_own_metadata_wins_even_when_it_is_cleared():
    theirs = "owner_slack: #storage", "review_in: 6 months"
    assert value_in(fields(theirs[0]), OWNER) == "#storage"
    ours = with_metadata(page(*theirs).encode(), "a", {"owner": "", "review_days": "7"}).decode()
    assert (value_in(parse(ours).fields, OWNER), review_days(parse(ours).fields)) == ("", 7)
