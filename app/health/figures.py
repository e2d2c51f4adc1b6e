"""A channel's week in figures, against the weeks before, as the digest and the `usage` verb both show it."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import TypeVar

from app.access.permissions import Permissions
from app.access.resolver import Access
from app.chat.layout import Bold, Card, Line, Span, line, note
from skills_store.search.alerts import same_alert
from state.background import BackgroundThreads
from state.db.database import Database
from state.records import figures
from state.records.figures import Alerts, Questions, Runs, Series, Week

T = TypeVar("T")

WEEKS = 4  # well within `retention.USAGE`, so no week that is shown has lost rows to age
_UNITS = (("s", 1, 60), ("min", 60, 60), ("h", 3600, 48))  # each with its seconds, and the count that is too many
_ALERTS_OFF = "Alerts are off here now, so new ones are not counted."
_NOT_A_CHANNEL = "This counts only this conversation. For a channel's figures, type the command there."


@dataclass(frozen=True, slots=True)
class Topic:
    """Figures that are on record for the same weeks."""

    title: str
    rows: Mapping[str, Sequence[str]]  # each label with its weeks, the latest first
    totals: Sequence[int]  # of all that it counts, in each week
    since: float | None
    remark: str = ""


@dataclass(frozen=True, slots=True)
class Figures:
    end: datetime
    topics: Sequence[Topic]  # those with something to count, in any week

    @property
    def is_quiet(self) -> bool:
        """Whether nothing was counted in the latest week."""
        return not any(topic.totals[0] for topic in self.topics)

    @property
    def parts(self) -> list[Line]:
        if not self.topics:
            return []
        has_past = any(topic.totals[1:] for topic in self.topics)
        past = "In brackets: the weeks before, latest first." if has_past else "No whole week before it is on record."
        title = line(Bold(f"The 7 days to {self.end.day} {self.end:%b, %H:%M %Z}"))
        remarks = [topic.remark for topic in self.topics if topic.remark]
        return [title, *map(self._lines, self.topics), note(" ".join([past, *remarks]))]

    def _lines(self, topic: Topic) -> Line:
        """A short line for each figure, since a phone would wrap a table."""
        spans: list[Span] = [Bold(topic.title)]
        if topic.since is not None:
            since = datetime.fromtimestamp(topic.since, self.end.tzinfo)
            spans.append(f", on record since {since.day} {since:%b}")
        for label, (latest, *earlier) in topic.rows.items():
            spans += [f"\n{label}: ", Bold(latest), *([f" ({' · '.join(earlier)})"] if earlier else [])]
        return line(*spans)


@dataclass(repr=False)
class ChannelFigures:
    database: Database
    permissions: Permissions
    _thread: BackgroundThreads = field(default_factory=lambda: BackgroundThreads("figures"))

    async def until(self, access: Access, end: float) -> Figures:
        """The figures of the channel itself, and of no other that it reads skills from."""
        settings = self.permissions.channel_settings(access.channel_key)
        ends = datetime.fromtimestamp(end, settings.digest.zone if settings.digest else UTC)
        questions, alerts, runs = await self._thread.run(self._count, access.channel_key, weeks_to(ends))
        topics = (_questions(questions), _alerts(alerts, are_on=settings.alerts is not None), _runs(runs))
        return Figures(ends, [topic for topic in topics if any(topic.totals)])

    async def page(self, access: Access) -> Card:
        nothing = line(f"No question, alert or finished run is on record here for the last {WEEKS} weeks.")
        parts = (await self.until(access, time.time())).parts or [nothing]
        return Card("Usage", (*parts, *([] if access.channel.kind == "channel" else [note(_NOT_A_CHANNEL)])))

    def _count(self, channel: str, weeks: Sequence[Week]) -> tuple[Series[Questions], Series[Alerts], Series[Runs]]:
        with self.database.transaction(writes=False) as connection:
            return (
                figures.questions(connection, channel, weeks),
                figures.fired(connection, channel, weeks, same_alert),
                figures.finished(connection, channel, weeks),
            )


def weeks_to(end: datetime) -> list[Week]:
    """The latest first. They go by the zone's clock, so two digests' weeks meet even when that clock is changed."""
    bounds = [end.timestamp(), *((end - timedelta(weeks=back)).timestamp() for back in range(1, WEEKS + 1))]
    return [Week(start, stop) for stop, start in pairwise(bounds)]


def brief(seconds: float) -> str:
    """A length of time, short enough for four on a phone's line: `40s`, `12min`, `1.5h`, `3d`."""
    for unit, length, too_many in _UNITS:
        if (count := round(seconds / length, 1 if unit == "h" else None)) < too_many:
            return f"{max(count, 1):g}{unit}"
    return f"{round(seconds / 86_400, 1):g}d"


def _questions(series: Series[Questions]) -> Topic:
    rows = {
        "Answered from a skill": _counts(series, lambda week: week.answered),
        "No skill given": _counts(series, lambda week: week.unanswered),
        "Answers flagged": _counts(series, lambda week: week.flagged),
    }
    return Topic("Questions", rows, [it.answered + it.unanswered + it.flagged for it in series.weeks], series.since)


def _alerts(series: Series[Alerts], *, are_on: bool) -> Topic:
    rows = {
        "With a runbook": _counts(series, lambda week: week.with_runbook),
        "Without one": _counts(series, lambda week: week.without),
    }
    remark = "An alert counts once a week, however often it fires." if are_on else _ALERTS_OFF
    return Topic("Alerts", rows, [it.with_runbook + it.without for it in series.weeks], series.since, remark)


def _runs(series: Series[Runs]) -> Topic:
    rows = {
        "Finished": _counts(series, lambda week: week.finished),
        "Median time": ["none" if it.median_s is None else brief(it.median_s) for it in series.weeks],
    }
    return Topic("Runs", rows, [it.finished for it in series.weeks], series.since)


def _counts(series: Series[T], count: Callable[[T], int]) -> list[str]:
    return [f"{count(week):,}" for week in series.weeks]
