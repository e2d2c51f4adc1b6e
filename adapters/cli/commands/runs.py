"""`skillbook runs`."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from adapters.cli.commands.reports import DAY, MOST_DAYS
from adapters.cli.context import SCOPE_HELP, open_storage
from adapters.cli.output import AsJson, iso, say_json, say_records

if TYPE_CHECKING:
    from state.records.run_types import Event, Run

commands = typer.Typer()

_COLUMNS = ("started", "channel", "skill", "revision", "status", "steps", "to-dos", "owner", "section")


@commands.command()
def runs(
    context: typer.Context,
    scope: Annotated[
        str | None, typer.Option("--scope", metavar="SCOPE", help=f"Only those in it, or of its skills: {SCOPE_HELP}")
    ] = None,
    skill: Annotated[str | None, typer.Option(metavar="NAME", help="Only those that began under this name.")] = None,
    status: Annotated[
        Literal["open", "finished", "abandoned"] | None, typer.Option(help="Only those that have it.")
    ] = None,
    days: Annotated[int | None, typer.Option(min=1, max=MOST_DAYS, help="Only the last so many days.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the runs of runbooks, oldest first. The JSON has their steps, notes and to-dos."""
    from state.records import channels
    from state.records.runs import listed

    with open_storage(context) as storage:
        chosen = None if scope is None else storage.scope(scope)
        with storage.database.snapshot() as connection:
            keys = [chosen.key, chosen.id or chosen.key] if chosen else []
            found = listed(connection, time.time() - days * DAY if days else 0, keys, skill, status)
            if as_json:
                for run in found:
                    say_json(_record(run))
            else:
                names = channels.names(connection)
                say_records(_COLUMNS, (_row(run, names) for run in found), as_json=False, if_none="There are no runs.")


def _row(run: "Run", names: Mapping[str, str]) -> tuple[object, ...]:
    from app.runs.lines import tally

    channel = f"#{names[run.channel]}" if run.channel in names else run.channel
    progress = run.status, tally(run), len(run.to_dos)
    return iso(run.at), channel, run.name, run.revision, *progress, run.owner, run.heading or None


def _record(run: "Run") -> dict[str, object]:
    from skills_store.procedures.placeholders import filled
    from state.records.run_types import Kind

    steps = [
        {"text": filled(step.text, run.values), **_state(run.ticks.get(number))}
        for number, step in enumerate(run.steps, 1)
    ]
    return {
        "id": run.id,
        "channel": run.channel,
        "scope": run.scope,
        "skill": run.name,
        "revision": run.revision,
        "section": run.heading or None,
        "status": run.status,
        "owner": run.owner,
        "started_at": iso(run.at),
        "ended_at": run.ended_at and iso(run.ended_at),
        "steps": steps,
        "notes": [_note(each) for each in run.events if each.kind == Kind.NOTE],
        "to_dos": [_note(each) | {"ticked_by": each.closed_by} for each in run.events if each.kind == Kind.TO_DO],
    }


def _state(tick: "Event | None") -> dict[str, object]:
    if tick is None:
        return {"state": "open", "by": None, "at": None, "reason": None}
    return {"state": tick.kind, "by": tick.by, "at": iso(tick.at), "reason": tick.text or None}


def _note(event: "Event") -> dict[str, object]:
    return {"text": event.text, "by": event.by, "at": iso(event.at), "step": event.step}
