"""A time of the week, such as `monday 09:00 Europe/Berlin`."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import PlainSerializer, PlainValidator

from skills_store.names import nearest

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WRITTEN = re.compile(r"([a-z]{3,9}),?\s+([01]?\d|2[0-3]):([0-5]\d)(?:\s+(\S{1,60}))?")


@dataclass(frozen=True, slots=True)
class TimeOfWeek:
    day: int
    time: time
    zone: ZoneInfo

    def __str__(self) -> str:
        return f"{_DAYS[self.day]} {self.time:%H:%M} {self.zone}"

    def last(self, now: float) -> datetime:
        """When it was last due. It goes by the zone's clock, so it keeps its hour when summer time starts."""
        today = datetime.fromtimestamp(now, self.zone).date()
        due = datetime.combine(today - timedelta((today.weekday() - self.day) % 7), self.time, self.zone)
        return due if due.timestamp() <= now else due - timedelta(7)


def _parsed(written: object) -> TimeOfWeek:
    found = _WRITTEN.fullmatch(written.strip().lower()) if isinstance(written, str) else None
    day = next((at for at, name in enumerate(_DAYS) if found and name.startswith(found[1])), None)
    if found is None or day is None:
        raise ValueError('must be a day, a 24-hour time and a time zone, such as "monday 09:00 Europe/Berlin"')
    zones = {name.lower(): name for name in available_timezones()}
    if (zone := found[4] or "utc") not in zones:
        close = "".join(f". Did you mean {zones[each]}?" for each in nearest(zone, zones)[:1])
        raise ValueError(f"must end with a time zone such as Europe/Berlin or UTC{close}")
    return TimeOfWeek(day, time(int(found[2]), int(found[3])), ZoneInfo(zones[zone]))


Weekly = Annotated[TimeOfWeek, PlainValidator(_parsed), PlainSerializer(str)]
