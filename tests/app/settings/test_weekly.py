from datetime import datetime

import pytest


def digest(written):
    return f'[channels.C012AB3CD]\ndigest = "{written}"\n'


@pytest.mark.parametrize(
    ("written", "now", "due"),
    [
        ("monday 09:00 Europe/Berlin", "2026-03-23T07:59Z", "2026-03-23T08:00Z"),
        ("monday 09:00 Europe/Berlin", "2026-03-23T08:00Z", "2026-03-30T07:00Z"),  # summer time has started
        ("Mon 9:00 pacific/auckland", "2026-01-01T21:00Z", "2026-01-04T20:00Z"),
        ("Friday 17:30", "2026-01-01T21:00Z", "2026-01-02T17:30Z"),
    ],
)
def test_a_digest_is_due_by_the_clock_of_its_zone(load, written, now, due):
    weekly = load(digest(written)).channel("C012AB3CD").digest

    assert next(weekly.after(datetime.fromisoformat(now).timestamp())) == datetime.fromisoformat(due)


@pytest.mark.parametrize(
    ("written", "advice"),
    [("weekly", "such as"), ("monday 25:00", "24-hour"), ("monday 09:00 Europe/Berlim", "mean Europe/Berlin")],
)
def test_a_bad_time_is_named(refusal, written, advice):
    assert advice in refusal(digest(written))
