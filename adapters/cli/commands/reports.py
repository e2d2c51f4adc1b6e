"""`skillbook audit` and `skillbook usage`."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.cli.context import SCOPE_HELP, open_storage
from adapters.cli.output import AsJson, iso, say, say_json, say_records, say_rows
from skills_store.phrases import counted, plural

if TYPE_CHECKING:
    from sqlalchemy import Connection

commands = typer.Typer()

DAY = 86_400
MOST_DAYS = 36_500
Reads = Mapping[tuple[str, str], int]  # by scope and name
_OUTCOMES = ("cards", "repeats", "dropped", "gaps")


@commands.command()
def audit(
    context: typer.Context,
    scope: Annotated[str | None, typer.Option("--scope", metavar="SCOPE", help=f"Only this one: {SCOPE_HELP}")] = None,
    days: Annotated[int | None, typer.Option(min=1, max=MOST_DAYS, help="Only the last so many days.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print who changed, proposed, approved or was refused what, oldest first."""
    from state.records.audit import AuditRecord, trail

    with open_storage(context) as storage:
        chosen = None if scope is None else storage.scope(scope)
        for each in [chosen] if chosen else storage.ledger.scopes():
            storage.ledger.sweep(each)
        # A call of a tool is recorded under its channel's id.
        keys = [chosen.key, chosen.id or chosen.key] if chosen else []
        with storage.database.snapshot() as connection:
            since = time.time() - days * DAY if days else 0
            rows = (list((asdict(each) | {"at": iso(each.at)}).values()) for each in trail(connection, since, keys))
            say_records(AuditRecord.__slots__, rows, as_json=as_json, if_none="Nothing has been recorded.")


@commands.command()
def usage(
    context: typer.Context,
    days: Annotated[int, typer.Option(min=1, max=MOST_DAYS, help="How far back. Usage is kept for 90 days.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Print turns and tokens, the reads of each skill, and the alerts and questions that had no skill."""
    from state.records.usage import read_counts

    since = time.time() - days * DAY
    with open_storage(context) as storage:
        ledger = storage.ledger
        skills = [(each.key, name) for each in ledger.scopes() for name in ledger.folder(each).sweep().skills]
        with storage.database.snapshot() as connection:
            reads = read_counts(connection, since)
            reads |= {skill: 0 for skill in skills if skill not in reads}  # an unread skill is worth knowing of too
            if as_json:
                _usage_as_json(connection, since, reads)
            else:
                _usage_as_text(connection, since, reads, days)


def _usage_as_json(connection: "Connection", since: float, reads: Reads) -> None:
    from state.records import alerts, usage

    for total in usage.totals(connection, since):
        say_json({"kind": "turns", **asdict(total)})
    for (key, name), count in reads.items():
        say_json({"kind": "skill", "scope": key, "name": name, "reads": count})
    for asked in usage.unanswered(connection, since):
        say_json({"kind": "unanswered", "at": iso(asked.at), "channel": asked.channel, "question": asked.text})
    for channel, outcomes in alerts.totals(connection, since).items():
        say_json({"kind": "alerts", "channel": channel, **dict(zip(_OUTCOMES, outcomes.values(), strict=True))})
    for gap in alerts.gaps(connection, since):
        say_json({"kind": "gap", **asdict(gap)})


def _usage_as_text(connection: "Connection", since: float, reads: Reads, days: int) -> None:
    from state.records import alerts, channels, usage

    names, totals = channels.names(connection), usage.totals(connection, since)

    def place(channel: str) -> str:
        return f"#{names[channel]}" if channel in names else channel

    turns, tokens = sum(each.turns for each in totals), sum(each.input_tokens + each.output_tokens for each in totals)
    say(f"In the last {days} {plural(days, 'day')}: {counted(turns, 'turn')}, {tokens:,} tokens.")
    spent = ((place(each.channel), each.turns, each.input_tokens, each.output_tokens) for each in totals)
    _say_table("", ("CHANNEL", "TURNS", "TOKENS IN", "TOKENS OUT"), spent)
    _say_table("", ("READS", "SKILL", "SCOPE"), ((count, name, key) for (key, name), count in reads.items()))
    asked = ((iso(it.at), place(it.channel), it.text or "(not kept)") for it in usage.unanswered(connection, since))
    _say_table("\nQuestions that no skill answered:", ("AT", "CHANNEL", "QUESTION"), asked)
    fired = ((place(channel), *outcomes.values()) for channel, outcomes in alerts.totals(connection, since).items())
    _say_table("\nFiring alerts:", ("CHANNEL", *map(str.upper, _OUTCOMES)), fired)
    title = "\nAlerts that have no runbook. A line in a skill's metadata.finds ties one to it:"
    gaps = ((gap.count, place(gap.channel), gap.name) for gap in alerts.gaps(connection, since))
    _say_table(title, ("TIMES", "CHANNEL", "ALERT"), gaps)


def _say_table(title: str, heading: Sequence[str], rows: Iterator[Sequence[object]]) -> None:
    """Prints nothing if there are no rows."""
    if first := next(rows, None):
        say(title)
        say_rows(heading, chain([first], rows))
