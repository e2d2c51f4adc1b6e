from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from app.health.figures import brief, weeks_to
from app.settings.weekly import weekly


@pytest.mark.parametrize(
    ("seconds", "written"),
    [(0.2, "1s"), (59.4, "59s"), (59.6, "1min"), (750.1, "13min"), (3590, "1h"), (5400, "1.5h"), (172_799, "2d")],
)
def test_a_length_of_time_has_one_short_unit(seconds, written):
    assert brief(seconds) == written


def test_the_weeks_of_two_digests_meet_when_the_clock_is_changed_between_them():
    dues = weekly("monday 09:00 Europe/Berlin").after(datetime(2026, 10, 18, tzinfo=ZoneInfo("UTC")).timestamp())
    earlier, later = weeks_to(next(dues)), weeks_to(next(dues))

    assert later[0].end - later[0].start == 169 * 3600
    assert later[1:] == earlier[:-1]
