"""Findings, for a person at a terminal."""

from collections.abc import Sequence

import typer

from adapters.cli.doctor.finding import Diagnosis, counted
from adapters.cli.output import say

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


def show(findings: Sequence[Diagnosis]) -> None:
    for finding in findings:
        typer.secho(f"{finding.level:<9}", fg=_COLOURS[finding.level], bold=True, nl=False)
        say(f"{finding.check:<10}{finding.message}")
        if finding.fix:
            say(f"{'':<14}fix: {finding.fix}")
    levels = [finding.level for finding in findings]
    verdict = "" if "error" in levels else " The bot is ready to run."
    say(f"\n{counted(levels.count('error'), 'error')}, {counted(levels.count('warning'), 'warning')}.{verdict}")
