"""Runs the bot under faults, and checks from outside that it kept its promises. See docs/performance.md."""

import argparse
import asyncio
import shutil
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.postgres import NoPostgresError
from tests.faults.run import Plan, run
from tests.faults.weakened import SAFEGUARDS

SETUPS = {"replicas-socket": (3, "socket"), "replicas-http": (3, "http"), "sqlite": (1, "socket")}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--messages", type=int, default=2000, help="for each setup; at least 100")
    parser.add_argument("--setup", choices=SETUPS, action="append", help="default: all three")
    parser.add_argument("--without", choices=SAFEGUARDS, action="append", default=[], help="take a safeguard out")
    chosen = parser.parse_args()
    if chosen.messages < 100:
        parser.error("--messages must be at least 100, or the faults have nothing to hit")
    failed = False
    for setup in chosen.setup or SETUPS:
        plan = Plan(*SETUPS[setup], chosen.messages, chosen.seed, tuple(chosen.without))
        folder, started = Path(tempfile.mkdtemp(prefix="skillbook-faults.")), time.monotonic()
        print(f"== {plan}\nThe bot's logs and data are in {folder}, and are kept if the run fails.", flush=True)
        try:
            report = asyncio.run(run(plan, folder))
        except NoPostgresError as error:
            sys.exit(f"{error}\nWithout PostgreSQL, use --setup sqlite.")
        print(f"{report} ({time.monotonic() - started:.0f} s)\n", flush=True)
        failed |= bool(report.broken)
        if not report.broken:
            shutil.rmtree(folder)
    return int(failed)


sys.exit(main())
