"""`skillbook audit` and `skillbook usage`."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.cli.context import SCOPE_HELP, open_storage
from adapters.cli.output import AsJson, iso, say, say_json, say_records, say_rows

if TYPE_CHECKING:
    from state.records.alerts import UnmatchedAlert
    from state.records.usage import Totals, Unanswered

commands = typer.Typer()

DAY = 86_400
_MOST_DAYS = 36_500
Reads = Mapping[tuple[str, str], int]  # by scope and name
Fired = Mapping[str, Mapping[str, int]]  # by channel and outcome
_OUTCOMES = ("cards", "repeats", "dropped", "gaps")


@commands.command()
def audit(
    context: typer.Context,
    scope: Annotated[str | None, typer.Option("--scope", metavar="SCOPE", help=f"Only this one: {SCOPE_HELP}")] = None,
    days: Annotated[int | None, typer.Option(min=1, max=_MOST_DAYS, help="Only the last so many days.")] = None,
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
            records = (asdict(record) | {"at": iso(record.at)} for record in trail(connection, since, keys))
            rows = (list(record.values()) for record in records)
            say_records(AuditRecord.__slots__, rows, as_json=as_json, if_none="Nothing has been recorded.")


@commands.command()
def usage(
    context: typer.Context,
    days: Annotated[int, typer.Option(min=1, max=_MOST_DAYS, help="How far back. Usage is kept for 90 days.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Print turns and tokens, the reads of each skill, and the alerts and questions that had no skill."""
    from state.records import alerts, channels
    from state.records import usage as recorded

    since = time.time() - days * DAY
    with open_storage(context) as storage:
        # A skill that no one reads is worth knowing of too.
        skills = [
            (each.key, name) for each in storage.ledger.scopes() for name in storage.ledger.folder(each).sweep().skills
        ]
        with storage.database.snapshot() as connection:
            totals = recorded.totals(connection, since)
            counts = recorded.read_counts(connection, since)
            counts |= {skill: 0 for skill in skills if skill not in counts}
            fired, gaps = alerts.totals(connection, since), alerts.gaps(connection, since)
            names, questions = channels.names(connection), recorded.unanswered(connection, since)
            if as_json:
                _usage_as_json(totals, counts, questions)
                _alerts_as_json(fired, gaps)
            else:
                _usage_as_text(totals, counts, questions, names, days)
                _alerts_as_text(fired, gaps, names)


def _alerts_as_json(fired: Fired, gaps: "list[UnmatchedAlert]") -> None:
    for channel, outcomes in fired.items():
        say_json({"kind": "alerts", "channel": channel, **dict(zip(_OUTCOMES, outcomes.values(), strict=True))})
    for gap in gaps:
        say_json({"kind": "gap", **asdict(gap)})


def _alerts_as_text(fired: Fired, gaps: "list[UnmatchedAlert]", names: Mapping[str, str]) -> None:
    if fired:
        say("\nFiring alerts:")
        rows = ((_place(channel, names), *outcomes.values()) for channel, outcomes in fired.items())
        say_rows(("CHANNEL", *map(str.upper, _OUTCOMES)), rows)
    if gaps:
        say("\nAlerts that have no runbook. A line in a skill's metadata.finds ties one to it:")
        say_rows(("TIMES", "CHANNEL", "ALERT"), ((gap.count, _place(gap.channel, names), gap.name) for gap in gaps))


def _place(channel: str, names: Mapping[str, str]) -> str:
    return f"#{names[channel]}" if channel in names else channel


def _usage_as_json(totals: "list[Totals]", counts: Reads, questions: "Iterable[Unanswered]") -> None:
    for total in totals:
        say_json({"kind": "turns", **asdict(total)})
    for (key, name), count in counts.items():
        say_json({"kind": "skill", "scope": key, "name": name, "reads": count})
    for asked in questions:
        say_json({"kind": "unanswered", "at": iso(asked.at), "channel": asked.channel, "question": asked.text})


def _usage_as_text(
    totals: "list[Totals]", counts: Reads, questions: "Iterable[Unanswered]", names: Mapping[str, str], days: int
) -> None:
    turns, tokens = sum(each.turns for each in totals), sum(each.input_tokens + each.output_tokens for each in totals)
    say(f"In the last {days} day{'s' * (days != 1)}: {turns:,} turn{'s' * (turns != 1)}, {tokens:,} tokens.")
    if totals:
        say("")
        rows = ((_place(each.channel, names), each.turns, each.input_tokens, each.output_tokens) for each in totals)
        say_rows(("CHANNEL", "TURNS", "TOKENS IN", "TOKENS OUT"), rows)
    if counts:
        say("")
        say_rows(("READS", "SKILL", "SCOPE"), ((count, name, key) for (key, name), count in counts.items()))
    asked = ((iso(each.at), _place(each.channel, names), each.text or "(not kept)") for each in questions)
    if first := next(asked, None):
        say("\nQuestions that no skill answered:")
        say_rows(("AT", "CHANNEL", "QUESTION"), chain([first], asked))
