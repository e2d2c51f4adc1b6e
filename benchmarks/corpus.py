"""Loads a corpus of real skills and runbooks, and compares each description with a strict YAML reader's.

python benchmarks/corpus.py CORPUS    # a folder that holds skills/ and runbooks/
"""

import argparse
import re
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import yaml

from skills_store.disk.folder import SkillFolder
from skills_store.format.document import decode, parse
from skills_store.imports.discovery import discover
from skills_store.names import nearest
from skills_store.problems import UnusableError

LARGE_SCOPE = 5000


def strict_description(raw: bytes) -> str | None:
    """By PyYAML's pure-Python reader, with none of our code."""
    header = re.match(r"---\s*\n(.*?\n)---", raw.decode("utf-8-sig"), re.DOTALL)
    try:
        fields = yaml.safe_load(header[1]) if header else None
    except yaml.YAMLError:
        return None
    description = fields.get("description") if isinstance(fields, dict) else None
    return description.strip() or None if isinstance(description, str) else None


def compare_descriptions(files: list[Path]) -> bool:
    equal = unread = cut = 0
    wrong = []
    for path in files:
        raw = path.read_bytes()
        try:
            ours = parse(decode(raw)).description
        except UnusableError as error:
            wrong.append(f"{path}: not loaded: {error}")
            continue
        theirs = strict_description(raw)
        if theirs is None:
            unread += 1
        elif ours == theirs:
            equal += 1
        elif ours.startswith(theirs + " #"):
            cut += 1
        else:
            wrong.append(f"{path}: the description differs")
    print(f"{len(files)} skills: {equal} descriptions equal to strict YAML's, {len(wrong)} wrong or not loaded")
    print(f"  loaded too: {unread} where strict YAML gives no description, {cut} that it cuts at a #")
    for line in wrong:
        print(" ", line)
    return not wrong


def list_refusals(corpus: Path) -> None:
    candidates = discover([corpus / "skills", corpus / "runbooks"]).candidates
    refused = []
    for candidate in candidates:
        problems = candidate.examine()
        if problems and problems[0].level == "error":
            refused.append(f"  {candidate.path.relative_to(corpus)}: {problems[0]}")
    print(f"{len(candidates)} files: {len(refused)} refused", *refused, sep="\n")


def time_a_large_scope(files: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as root:
        for number, path in enumerate(islice(cycle(files), LARGE_SCOPE)):
            (copy := Path(root, f"{path.parent.name}-{number}")).mkdir()
            (copy / "SKILL.md").write_bytes(path.read_bytes())
        folder = SkillFolder(Path(root))
        print(f"CPU in a scope of {LARGE_SCOPE} skills:")
        print(f"  first sweep {cpu_ms(folder.sweep, 1):.0f} ms")
        names = list(folder.sweep().skills)
        print(f"  sweep with nothing changed {cpu_ms(folder.sweep, 20):.1f} ms")
        print(f"  read with no sweep {cpu_ms(lambda: SkillFolder(Path(root)).read(names[0]), 500):.2f} ms")
        print(f"  nearest names {cpu_ms(lambda: nearest('deploy-chekc', names), 20):.1f} ms")


def cpu_ms(work: Callable[[], object], times: int) -> float:
    started = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - started) * 1000 / times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    files = sorted((corpus / "skills").rglob("SKILL.md"))
    if not files:
        parser.error(f"no SKILL.md under {corpus / 'skills'}")
    intact = compare_descriptions(files)
    list_refusals(corpus)
    time_a_large_scope(files)
    sys.exit(0 if intact else 1)


if __name__ == "__main__":
    main()
