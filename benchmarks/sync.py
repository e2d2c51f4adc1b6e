"""`skillbook sync` at 2,000 runbooks, and its memory as supporting files grow. Exits with 1 if a goal is missed.

python -m benchmarks.sync CORPUS

It uses SQLite and a repository on the same disk. A time is the median of the rounds, and includes the fetch. Git's own
memory is not counted.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import cycle
from pathlib import Path

from app.git.round import Sync
from app.settings import load_settings
from tests.support.bot import SKILLBOOK
from tests.support.git import Synced
from tests.support.installation import OPS, skill_text

RUNBOOKS, ROUNDS = 2000, 7
_PEAK = """
import atexit, pathlib, _skillbook
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
_skillbook.main()
"""


def command(bot: Synced) -> float:
    started = time.perf_counter()
    subprocess.run([SKILLBOOK, "--config", bot.config, "sync"], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def in_process(bot: Synced) -> float:
    """As the running bot does it, with nothing to import."""
    sync = Sync(load_settings(bot.config), "team", OPS, bot.database, bot.ledger, bot.writer, lambda _: None)
    started = time.perf_counter()
    report = sync.run()
    assert report and len(report.results) == RUNBOOKS and not report.refused
    return time.perf_counter() - started


def speed(corpus: Path, folder: Path) -> bool:
    texts = cycle(path.read_text(encoding="utf-8") for path in sorted((corpus / "runbooks").rglob("*.md")))
    with closing(Synced(folder)) as bot:
        files = {f"team{at % 20}/runbook-{at}.md": f"{next(texts)}\nNumber {at}.\n" for at in range(RUNBOOKS)}
        bot.repository.commit(files)
        print(f"The first round, of {RUNBOOKS:,} runbooks: {command(bot):.1f} s")
        met = True
        for label, run in (("in the bot", in_process), ("as a command, with its start", command)):
            idle, changed = statistics.median(run(bot) for _ in range(ROUNDS)), []
            for at in range(ROUNDS):
                words = f"Changed {label}."
                bot.repository.edit(f"team{at}/runbook-{at}.md", f"Number {at}.", f"Number {at}. {words}")
                changed.append(run(bot))
                assert words in bot.text(f"runbook-{at}")
            print(f"A round {label}: {idle:.2f} s with no change, {statistics.median(changed):.2f} s with one")
            met &= idle < 1 and statistics.median(changed) < 2
    return met


def memory(folder: Path, mebibytes: int) -> float:
    """Half of it is text, which the guard reads."""
    line, each = b"2024-03-01 web-3 restarted the worker after a failed health check\n", mebibytes * 2**20 // 4
    files = {f"big/log{at}.txt": b"%d" % at + line * (each // len(line)) for at in range(2)}
    files |= {f"big/data{at}.bin": random.Random(at).randbytes(each) for at in range(2)}
    with closing(Synced(folder)) as bot:
        bot.repository.commit(files | {"big/SKILL.md": skill_text("big")})
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", _PEAK, "--config", bot.config, "sync"], check=True, capture_output=True, text=True
        )
        assert len(os.listdir(bot.path("big").parent)) == 5
    peak = int(done.stdout.partition("VmHWM:")[2].split()[0]) / 1024
    print(f"With {mebibytes} MiB of supporting files: {peak:.0f} MiB at most, {time.perf_counter() - started:.1f} s")
    return peak


def main(corpus: Path) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in range(3)]
        quick = speed(corpus, folders[0])
        small, large = memory(folders[1], 4), memory(folders[2], 96)
    return quick and large < small * 1.1


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1])))
