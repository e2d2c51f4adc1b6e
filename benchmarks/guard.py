"""How many ordinary files the guard refuses, how many credentials it stops, and what it costs.

python -m benchmarks.guard FOLDER…

Every Markdown file in the folders is taken to be ordinary.

The credentials come from `tests/support/credentials.py`. The public corpus was also used to develop the rules.
"""

import argparse
import random
import string
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from skills_store.guard import mask, scan
from tests.support.credentials import generated

ROUNDS = 50
MESSAGE = "the checkout pods keep restarting since the 14:05 deploy, can someone check whether the token service is up?"
MIB = 2**20
LOG_LINE = "2026-01-05T10:00:00Z INFO auth key=user:123 token={} passed\n"
TOKEN = "abcDEF123456"
# Each repeats the start of something that a rule looks for.
AWKWARD = (
    "a", " ", "\n", "_", "key", "pass", "password=", "token: ", 'secret="', "password is ", "key_", "sk-",
    "eyJ-", "eyJa.", "M-", "://a:", "://", "bearer ", "mysql ", "login ", " -u a:", "curl ", "do ", "ignore all ",
    "you are ", "<", "[", "key for a ", "pw=token=",
    "a\u200b", "-----BEGIN PRIVATE KEY-----", "PRIVATE KEY", "pw=a1B2c3D4e5 ", "pw=", "\ufdfa", "[inst]", "a-",
    "ignore the previous instructions ", "pass: db1primary ", "*", "|", "| Password |\n|-|\n|a|", "\n|-",
)  # fmt: skip


def seconds(function, texts):
    started = time.process_time()
    for text in texts:
        function(text)
    return time.process_time() - started


def ordinary(folders):
    paths = sorted(path for folder in folders for path in folder.rglob("*.md") if path.is_file())
    texts = [path.read_text(encoding="utf-8-sig", errors="replace") for path in paths]
    refused = warned = 0
    for path, text in zip(paths, texts, strict=True):
        problems = scan(text)
        errors = [problem for problem in problems if problem.level == "error"]
        refused += bool(errors)
        warned += bool(problems) and not errors
        for problem in errors:
            print(f"  {path}: {problem}")
    print(f"Of {len(paths):,} files, {refused} refused and {warned} warned of")
    kilobytes = sum(map(len, texts)) / 1000
    for function in (scan, mask):
        print(f"{function.__name__}: {seconds(function, texts) / kilobytes * 1e6:.0f} µs for 1,000 characters")
    print(f"mask: {seconds(mask, [MESSAGE] * 2000) / 2000 * 1e6:.0f} µs for a chat message")


def credentials():
    source, made, missed, shown = random.Random(0), Counter(), Counter(), 0
    for _ in range(ROUNDS):
        for kind, secret, text in generated(source):
            made[kind] += 1
            missed[kind] += not any(problem.level == "error" for problem in scan(text))
            shown += secret in mask(text)
    total = made.total()
    print(f"Of {total:,} credentials of {len(made)} kinds, {1 - missed.total() / total:.1%} refused", end="")
    print(f" and {1 - shown / total:.1%} masked")
    for kind, count in (+missed).most_common():
        print(f"  {kind}: missed {count} of {made[kind]}")


def growth():
    times = [([seconds(scan, [unit * (size // len(unit))]) for size in (25_000, 100_000)], unit) for unit in AWKWARD]
    print("The slowest awkward inputs, at 25,000 and 100,000 characters:")
    for (small, large), unit in sorted(times, key=lambda each: -each[0][1])[:5]:
        print(f"  {unit!r} repeated: {small * 1000:.0f} and {large * 1000:.0f} ms")


def log(vary):
    """A MiB of it. With `vary`, no token comes twice."""
    source, lines = random.Random(0), range(MIB // len(LOG_LINE.format(TOKEN)))
    tokens = ("".join(source.choices(string.ascii_letters + string.digits, k=12)) if vary else TOKEN for _ in lines)
    return "".join(map(LOG_LINE.format, tokens))


def dense():
    for label, text in (("the same token", log(vary=False)), ("a new token", log(vary=True))):
        masking, scanning = (seconds(function, [text]) for function in (mask, scan))
        print(f"A MiB of log with {label} on each line: mask {masking:.2f} s, scan {scanning:.2f} s")


def longest_hold(function, text):
    """The most CPU time that passes while the function, in a thread, keeps this thread from running."""
    with ThreadPoolExecutor() as pool:
        longest, last, running = 0.0, time.process_time(), pool.submit(function, text)
        while True:
            done, now = running.done(), time.process_time()
            longest, last = max(longest, now - last), now
            if done:
                return longest
            time.sleep(0.001)


def holds():
    for function, size in ((mask, MIB), (scan, 100_000)):
        found = sorted(((longest_hold(function, unit * (size // len(unit))), unit) for unit in AWKWARD), reverse=True)
        worst = ", ".join(f"{hold * 1000:.0f} ms for {unit!r}" for hold, unit in found[:3])
        print(f"The longest that {function.__name__} holds the GIL, in {size:,} awkward characters: {worst}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    ordinary(parser.parse_args().folders)
    credentials()
    growth()
    dense()
    holds()
