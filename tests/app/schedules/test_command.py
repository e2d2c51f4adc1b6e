import pytest

from app.schedules.command import wish_in
from app.schedules.keeper import Wish


@pytest.mark.parametrize(
    ("typed", "wish"),
    [
        ("certs daily 09:00 UTC", Wish("certs", "daily 09:00 UTC")),
        ("certs#renew monthly 1 9:00", Wish("certs", "monthly 1 9:00", "renew")),
        ("certs Weekly check monday 09:00", Wish("certs", "monday 09:00", "Weekly check")),
        ("check certs daily 09:00", Wish("certs", "daily 09:00", is_check=True)),
        ("certs daily 09:00 UTC Check", Wish("certs", "daily 09:00 UTC", is_check=True)),
        ("certs daily 09:00 check: any due by 17:00", Wish("certs", "daily 09:00", "", True, " any due by 17:00")),
        ("certs every monday at 9 am", Wish("certs", "every monday at 9 am")),
        ("check daily at 09:00", Wish("check", "daily at 09:00")),
        ("check daily 09:00", Wish("check", "daily 09:00")),
        ("check monthly 1 09:00", Wish("check", "monthly 1 09:00")),
    ],
)
def test_the_time_parts_the_skill_from_the_rest(typed, wish):
    assert wish_in(typed) == wish
