"""Runs the bot under faults, and checks from outside that it kept its promises. See docs/performance.md."""

import argparse
import asyncio
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.faults import disk
from tests.faults.plan import KINDS, Plan
from tests.faults.postgres import NoPostgresError
from tests.faults.run import run
from tests.faults.weakened import SAFEGUARDS

PROGRESS_EVERY = 1000  # messages
SETUPS = {
    "replicas-socket": (3, "socket", 20_000),
    "replicas-http": (3, "http", 2000),
    "sqlite": (1, "socket", 2000),
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--messages", type=int, help="for each setup; default: 20,000 in the first, 2,000 in the rest")
    parser.add_argument("--setup", choices=SETUPS, action="append", help="default: all three, side by side")
    parser.add_argument("--fault", choices=KINDS, action="append", help="default: every kind")
    parser.add_argument(
        "--every", type=int, default=Plan.every, help="messages for each fault, in a run of up to 4,000"
    )
    parser.add_argument("--without", choices=SAFEGUARDS, action="append", default=[], help="take a safeguard out")
    parser.add_argument("--only", choices=SETUPS, help=argparse.SUPPRESS)  # in the process of one setup
    chosen = parser.parse_args()
    if chosen.messages is not None and chosen.messages < 100:
        parser.error("--messages must be at least 100, or the faults have nothing to hit")
    if chosen.every < 1:
        parser.error("--every must be at least 1")
    plans = {setup: _plan(setup, chosen) for setup in chosen.setup or SETUPS}
    if unfit := [setup for setup, plan in plans.items() if not plan.usual()]:
        parser.error(f"{unfit[0]} can have none of these faults. Choose another --setup or --fault.")
    if chosen.only:
        return _run(plans[chosen.only])
    argv = [*disk.namespace(), sys.executable, "-m", "tests.faults", *sys.argv[1:], "--only"]
    running = {setup: subprocess.Popen([*argv, setup]) for setup in plans}
    failed = [setup for setup, process in running.items() if process.wait()]
    print(f"FAILED: {', '.join(failed)}" if failed else "Every setup passed.")
    return int(bool(failed))


def _plan(setup, chosen):
    replicas, mode, messages = SETUPS[setup]
    options = {"without": tuple(chosen.without), "kinds": tuple(chosen.fault or KINDS), "every": chosen.every}
    return Plan(replicas, mode, chosen.messages or messages, chosen.seed, **options)


def _run(plan):
    folder, started = Path(tempfile.mkdtemp(prefix="skillbook-faults.")), time.monotonic()
    print(f"Running {plan}.\n  The bot's logs and data are in {folder}, and are kept if the run fails.", flush=True)

    def progress(said):
        if said % PROGRESS_EVERY == 0:
            print(f"{said} of {plan} ({time.monotonic() - started:.0f} s)", flush=True)

    try:
        report = asyncio.run(run(plan, folder, progress))
    except NoPostgresError as error:
        sys.exit(f"{error}\nWithout PostgreSQL, use --setup sqlite.")
    print(f"\n== {plan}\n{report} ({time.monotonic() - started:.0f} s)", flush=True)
    if not report.broken:
        shutil.rmtree(folder)
    return int(bool(report.broken))


sys.exit(main())
