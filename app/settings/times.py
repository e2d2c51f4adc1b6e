"""Times that come round again, such as `weekdays 09:00 Europe/Berlin`. Digests and schedules both go by them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim  # croniter fires twice in the hour that comes twice

from skills_store.names import nearest

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# The last three fields of each one's cron expression. `L` is a month's last day.
_CRON = {"daily": "* * *", "weekdays": "* * 1-5"} | {day: f"* * {at}" for at, day in enumerate(DAYS, 1)}
_CRON |= {f"monthly {day}": f"{day},L * *" for day in range(1, 32)}
_EVERY = {"day": "daily", "weekday": "weekdays"}
WHEN = r"(?:every )?(monthly \d\d?|[a-z]{3,10}),? (?:at )?(\d\d?)(?::(\d\d)|(?= ?[ap]m\b))(?: ?([ap])m)?"
_WRITTEN = re.compile(rf"{WHEN}(?: (.{{1,60}}))?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Times:
    days: str
    time: time
    zone: ZoneInfo

    def __str__(self) -> str:
        return f"{self.days} {self.time:%H:%M} {self.zone}"

    def after(self, moment: float) -> Iterator[datetime]:
        """Each later time, by the zone's clock. A month that lacks the day has its last day instead."""
        latest_day = int(self.days.partition(" ")[2] or 31)
        cron = f"{self.time.minute} {self.time.hour} {_CRON[self.days]}"
        found = CronSim(cron, datetime.fromtimestamp(moment, self.zone))
        # From inside an hour's second pass, it would give a time in the first.
        return (each for each in found if each.day <= latest_day and each.timestamp() > moment)

    def next(self, moment: float) -> float:
        return next(self.after(moment)).timestamp()


def times(written: str, zone: str = "UTC") -> Times | None:
    """The times that are written so, or None. Raises `ValueError` for an unknown zone, with what they must be."""
    if (found := _WRITTEN.fullmatch(" ".join(written.lower().split()))) is None:
        return None
    word, hour, minute, half = found[1].replace(" 0", " "), int(found[2]), int(found[3] or 0), found[4]
    days = next((day for day in DAYS if f"{day}s".startswith(word)), _EVERY.get(word, word))
    if days not in _CRON or minute > 59 or hour not in (range(1, 13) if half else range(24)):
        return None
    hour, zones = hour % 12 + 12 * (half == "p") if half else hour, _zones()
    if (key := (found[5] or zone).lower().replace(" ", "_")) not in zones:
        # What is spelt like an abbreviation or an offset may be hours away from it: EST from PST, UTC from UTC+2.
        alike = nearest(key, zones) if "/" in key else [each for each in zones if each.endswith(f"/{key}")]
        close = "".join(f". Did you mean {zones[each]}?" for each in alike[:1] if not each.startswith("etc/"))
        raise ValueError(f"must end with a known time zone, such as Europe/Berlin or UTC{close}")
    return Times(days, time(hour, minute), ZoneInfo(zones[key]))


def as_sentence(error: ValueError) -> str:
    return f"The time {error}{'' if str(error).endswith('?') else '.'}"


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}  # which differs by machine
