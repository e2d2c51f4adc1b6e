from datetime import UTC, datetime
from itertools import islice

import pytest

from app.settings.times import times
from app.settings.weekly import weekly


@pytest.mark.parametrize(
    ("written", "now", "due"),
    [
        ("daily 09:00 Europe/Berlin", "2026-03-28T07:59", "03-28T08:00 03-29T07:00 03-30T07:00"),
        ("daily 02:30 Europe/Berlin", "2026-03-28T12:00", "03-29T01:00 03-30T00:30"),  # there is no 02:30 that day
        ("daily 02:30 Europe/Berlin", "2026-10-24T12:00", "10-25T00:30 10-26T01:30"),  # there are two
        ("daily 02:30 Europe/Berlin", "2026-10-25T01:10", "10-26T01:30"),  # asked between the two
        ("sunday 00:00 America/Santiago", "2026-09-01T00:00", "09-06T04:00 09-13T03:00"),  # there is no midnight
        ("weekdays 23:00 America/Los_Angeles", "2026-01-09T12:00", "01-10T07:00 01-13T07:00"),
        ("monthly 1 00:00", "2026-01-01T00:00", "02-01T00:00 03-01T00:00"),
        ("monthly 30 09:00", "2026-01-01T00:00", "01-30T09:00 02-28T09:00 03-30T09:00"),
        ("monthly 31 09:00", "2028-02-01T00:00", "02-29T09:00 03-31T09:00 04-30T09:00"),
    ],
)
def test_each_time_comes_once_by_the_clock_of_its_zone(written, now, due):
    found = islice(times(written).after(datetime.fromisoformat(f"{now}Z").timestamp()), len(due.split()))

    assert [f"{each.astimezone(UTC):%m-%dT%H:%M}" for each in found] == due.split()


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("Mon, 9:05", "monday 09:05 Asia/Tokyo"),
        ("every Monday at 9am", "monday 09:00 Asia/Tokyo"),
        ("Mondays 9:30 PM CET", "monday 21:30 CET"),
        ("every day 12am", "daily 00:00 Asia/Tokyo"),
        ("every weekday at 12 pm", "weekdays 12:00 Asia/Tokyo"),
        ("monthly 1 9am America/Lima", "monthly 1 09:00 America/Lima"),
        ("MONTHLY  01 09:00 utc", "monthly 1 09:00 UTC"),
        ("daily 09:00 America/New York", "daily 09:00 America/New_York"),
    ],
)
def test_it_is_kept_in_one_spelling_with_its_zone(written, kept):
    assert str(times(written, "Asia/Tokyo")) == str(times(kept)) == kept


@pytest.mark.parametrize(
    "written", ["monday 9", "monday 13pm", "monday 0am", "monday 9:60", "every week 09:00", "monthly 9am"]
)
def test_what_could_mean_several_times_or_none_is_no_time(written):
    assert times(written) is None


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        ("daily 09:00", "The time must be a day"),
        ("monday 09:00 Berlin", r"Did you mean Europe/Berlin\?$"),
        *((f"monday 09:00 {zone}", r"or UTC\.$") for zone in ("PST", "UTC+2", "GMT+2")),  # Etc/GMT+2 is UTC-2
    ],
)
def test_a_form_gets_a_sentence(written, advice):
    with pytest.raises(ValueError, match=advice):
        weekly(written)
