"""A time of the week, such as `monday 09:00 Europe/Berlin`."""

from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

from app.settings.times import DAYS, Times, as_sentence, times


def weekly(written: str, zone: str = "UTC") -> Times:
    """The time, in `zone` unless it names one. Raises `ValueError` with a sentence for a form."""
    try:
        return _parsed(written, zone)
    except ValueError as error:
        raise ValueError(as_sentence(error)) from None


def _parsed(written: object, zone: str = "UTC") -> Times:
    found = times(str(written), zone)
    if found is None or found.days not in DAYS:
        raise ValueError('must be a day, a 24-hour time and a time zone, such as "monday 09:00 Europe/Berlin"')
    return found


Weekly = Annotated[Times, PlainValidator(lambda written: _parsed(written)), PlainSerializer(str)]
