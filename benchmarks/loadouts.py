"""How long discovery takes, and what a loadout adds to a turn of each real CLI.

    CODING_CLIS=FOLDER python -m benchmarks.loadouts [CORPUS]

With CORPUS, a folder that holds SKILL.md files, the skills are copies of those; otherwise they are generated.
Without CODING_CLIS, only discovery is measured.
"""

import argparse
import itertools
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

if not __package__:  # run by its path, this file would hide the package of the same name
    sys.path[0] = str(Path(__file__).parents[1])

from loadouts import skills
from tests.support.coding_machine import CLIS, MODELS, USER_SKILLS, Machine, coding_machine, write

BARE = {
    "claude": ["claude", "-p", "--output-format", "json", "--permission-mode", "acceptEdits", "--model"],
    "codex": ["codex", "exec", "--json", "--sandbox", "workspace-write", "-", "--model"],
    "pi": ["pi", "-p", "--mode", "json", "--model"],
}
GOAL = 1.5  # times the bare CLI
HELD_TO_GOAL = ("claude", "codex")
INSTALLED = 1000
GENERATED = "---\nname: x\ndescription: " + "Use it when a service is down. " * 8 + "\n---\n" + "A step.\n" * 1000


def install(machine: Machine, backend: str, texts: list[str], count: int) -> None:
    for number, text in zip(range(count), itertools.cycle(texts)):
        named = re.sub(r"(?m)^name:.*$", f"name: skill-{number}", text, count=1)
        write(machine.home / USER_SKILLS[backend] / f"skill-{number}/SKILL.md", named)


def medians(runs: int, *works: Callable[[], object]) -> list[float]:
    """Wall seconds. The works take turns, so that they share any noise, and the first round only warms up."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(runs + 1):
        for work, taken in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]


def discovery(backend: str, texts: list[str], runs: int) -> str:
    with tempfile.TemporaryDirectory() as root, coding_machine(root, clis=False) as machine:
        install(machine, backend, texts, 1000)
        [seconds] = medians(runs, lambda: skills(backend))
        return f"{seconds:.3f} s for 1,000 files ({len(skills(backend))} skills, with built-ins)"


def turn(backend: str, texts: list[str], runs: int, installed: int) -> tuple[float, float]:
    """Median seconds with a loadout of three skills, and of the bare CLI."""
    with tempfile.TemporaryDirectory() as root, coding_machine(root) as machine:
        install(machine, backend, texts, installed)
        wanted = tuple(skill.name for skill in skills(backend) if skill.source == "user")[:3]
        agent = machine.agent(backend, skills=wanted)
        command = [*BARE[backend], MODELS[backend]]
        bare, ours = medians(
            runs,
            lambda: subprocess.run(command, input=b"Hello", capture_output=True, check=True),
            lambda: agent("Hello"),
        )
        assert len(machine.model.requests) == 2 * (runs + 1), "not every turn reached the model"
        return ours, bare


def claude_code(corpus: Path, runs: int = 15) -> tuple[float, float] | None:
    """Claude Code's `turn` among copies of the corpus's skills, or None without CODING_CLIS.

    It blocks, and replaces the process's environment and working folder meanwhile, so run nothing beside it.
    """
    return turn("claude", texts_in(corpus), runs, INSTALLED) if CLIS else None


def texts_in(corpus: Path) -> list[str]:
    return [path.read_text(encoding="utf-8") for path in sorted(corpus.rglob("SKILL.md"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path)
    parser.add_argument("--installed", type=int, default=INSTALLED, help="skills installed while a turn is timed")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    texts = texts_in(options.corpus) if options.corpus else [GENERATED]
    if not texts:
        parser.error(f"there is no SKILL.md under {options.corpus}")
    for backend in MODELS:
        print(f"discovery {backend:<8}{discovery(backend, texts, options.runs)}", flush=True)
    times = {}
    for backend in MODELS if CLIS else ():
        ours, bare = turn(backend, texts, options.runs, options.installed)
        times[backend] = ours / bare
        took = f"{ours:.2f} s with 3 of {options.installed:,} skills, {bare:.2f} s bare"
        print(f"turn      {backend:<8}{took}: {ours / bare:.2f} times", flush=True)
    if missed := [backend for backend in HELD_TO_GOAL if times.get(backend, 0) > GOAL]:
        sys.exit(f"The goal for {' and '.join(missed)} is at most {GOAL} times.")


if __name__ == "__main__":
    main()
