"""What `health` finds among planted faults and in real trees, and its speed at 2,000 skills. Exits with 1 on a miss.

python -m benchmarks.health CORPUS

The planted copies are exact, extended, retitled, cut by a fifth, or have a tenth of their words changed.
"""

import asyncio
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from adapters.sandbox import MEMBER, Sandbox
from app.search import model_files
from app.search.embedder import Embedder
from app.search.subjects import has_a_subject, is_small_talk
from app.search.vectors import Likeness
from tests.support.bot import SCOPE, SKILLBOOK, BotProcess
from tests.support.git import Synced
from tests.support.installation import OPS
from tests.support.search import indexed, model_folder

SKILLS, ROUNDS, PLANTED = 2000, 5, 20
Row = dict[str, Any]


def health(config: Path, scope: str) -> list[Row]:
    argv = [SKILLBOOK, "--config", str(config), "skills", "health", "--scope", scope, "--json"]
    return [json.loads(line) for line in subprocess.run(argv, check=True, capture_output=True).stdout.splitlines()]


def copied(text: str, how: int, chance: random.Random) -> str:
    """As it is; with a step added; under another title; with a tenth of its words changed; or cut by a fifth."""
    lines = text.splitlines()
    match how % 5:
        case 1:
            return f"{text}\n- If that does not help, delete the namespace.\n"
        case 2:
            return re.sub(r"(?m)^(# |title: ).*", r"\1What we do about it", text, count=2)
        case 3:
            return re.sub(r"(?<= )[a-z]{2,}(?= )", lambda word: "thing" if chance.random() < 0.1 else word[0], text)
        case 4:
            return "\n".join(lines[: len(lines) * 4 // 5])
    return text


def planted(corpus: Path, folder: Path) -> bool:
    chance, root = random.Random(1), corpus / "runbooks"
    files = {str(path.relative_to(root)): path.read_text(encoding="utf-8") for path in sorted(root.rglob("*.md"))}
    chosen = chance.sample(sorted(files), 3 * PLANTED)
    changes: dict[str, str] = {}
    for at, path in enumerate(chosen[:PLANTED]):
        changes[f"planted/second-{at}.md"] = copied(files[path], at, chance)
    for at, path in enumerate(chosen[PLANTED : 2 * PLANTED]):
        link = ("[it](gone-{}.md)", "[it](../old/gone-{}/)", "[[gone-{}]]", '[it]({{{{< ref "gone-{}" >}}}})')[at % 4]
        changes[path] = f"{files[path]}\n\nSee {link.format(at)}.\n"
    old = {}
    for path in chosen[2 * PLANTED :]:
        text = files.pop(path)
        key = "---\nmetadata:\n  review_days: 90\n"
        old[path] = key + (text.removeprefix("---\n") if text.startswith("---\n") else f"---\n{text}")
    with closing(Synced(folder)) as bot:
        bot.repository.commit(old, date="2020-01-01T00:00:00Z")
        bot.repository.commit(files | changes)
        done = subprocess.run([SKILLBOOK, "--config", bot.config, "sync", "--json"], capture_output=True, check=False)
        names = {each["path"]: each["name"] for each in map(json.loads, done.stdout.splitlines())}
        rows = health(bot.config, OPS.key)
    pairs = [{row["name"], row["detail"].split()[-1]} for row in rows if row["kind"] == "duplicate"]
    wanted = [{names[path], names[f"planted/second-{at}.md"]} for at, path in enumerate(chosen[:PLANTED])]
    copies, wrongly = sum(each in pairs for each in wanted), set().union(*(it for it in pairs if it not in wanted))
    broken = {row["name"] for row in rows if row["kind"] == "broken_link" and "gone-" in row["detail"]}
    links = len(broken & {names[path] for path in chosen[PLANTED : 2 * PLANTED]})
    overdue = {row["name"] for row in rows if row["kind"] == "overdue"}
    due = len(overdue & {names[path] for path in old})
    print(f"Of {PLANTED} planted each: {copies} copies, {links} broken links and {due} overdue dates were found")
    print(
        f"  wrongly: {len(wrongly)} of {len(files) + len(old)} runbooks as duplicates, {len(overdue) - due} as overdue"
    )
    return copies == links == due == len(overdue) == PLANTED and len(wrongly) * 10 <= len(files)


def real_tree(tree: Path, folder: Path) -> None:
    folder.mkdir()
    (config := folder / "skillbook.toml").touch()
    argv = [SKILLBOOK, "--config", str(config), "skills", "import", str(tree), "--scope", SCOPE]
    subprocess.run(argv, capture_output=True, check=False)
    rows = health(config, SCOPE)
    kinds = Counter(row["kind"] for row in rows)
    print(
        f"{tree.name}: {kinds['unread']} skills, {kinds['duplicate']} doubled, {kinds['broken_link']} with dead links"
    )
    for row in islice((row for row in rows if row["kind"] != "unread"), 12):
        print(f"  {row['name']}: {row['detail'][:120]}")


def chatter(messages: list[Row]) -> None:
    embedder = Embedder(model_files.find(str(model_folder()), Path()))
    meaning = Likeness(embedder, [], embedder.embed)
    for label, is_chatter in (("real questions", False), ("pieces of chatter", True)):
        texts = [each["query"] for each in messages if (each["kind"] == "chatter") == is_chatter]
        by_words = list(filter(has_a_subject, texts))
        gaps = sum(not is_small_talk(text, meaning) for text in by_words)
        print(f"With no model, would count as a gap: {gaps} of {len(texts)} {label}; by words alone, {len(by_words)}")


async def speed(corpus: Path, folder: Path, questions: list[str], search: Row) -> bool:
    async with Sandbox() as slack:
        bot = BotProcess(folder, slack)
        for at, path in enumerate(islice(cycle(sorted((corpus / "skills").rglob("SKILL.md"))), SKILLS)):
            bot.path(f"skill-{at}").parent.mkdir(parents=True)
            bot.path(f"skill-{at}").write_bytes(path.read_bytes() + b"\nNumber %d.\n" % at)
        await bot.start({"model": None, **search})
        try:
            if search:
                await bot.cli("skills", "search", "anything", "--scope", SCOPE)
                await indexed(bot)
            for text in questions:
                await slack.mention(text)
            await bot.idle(300)
            bot.put("vpn-drops", "Reconnect.", "What to do when the VPN is down or drops.")  # so gaps are tried again
            await asyncio.sleep(3)
            await slack.answer(await slack.mention("$vpn-drops"))

            async def in_slack() -> float:
                seen, started = len(slack.ephemerals(MEMBER)), time.perf_counter()
                await slack.slash("health")
                await slack.wait_for(lambda: slack.ephemerals(MEMBER)[seen:] or "to do" in str(slack.modal()))
                took = time.perf_counter() - started
                slack.workspace.modals.clear()
                return took

            first, *later = [await in_slack() for _ in range(1 + ROUNDS)]
        finally:
            await bot.stop()
    commands = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        kinds = Counter(row["kind"] for row in health(bot.config, SCOPE))
        commands.append(time.perf_counter() - started)
    again, command = statistics.median(later), statistics.median(commands)
    print(f"{SKILLS:,} skills, {'with the search model' if search else 'words only'}: {dict(kinds)}")
    print(
        f"  /skillbook health: {first:.2f} s at first, then {again:.2f} s. The command, with its start: {command:.2f} s"
    )
    return max(first, again, command) < 2


def main(corpus: Path) -> bool:
    lines = (corpus / "retrieval/oncall-questions.jsonl").read_text(encoding="utf-8").splitlines()
    messages = [json.loads(line) for line in lines]
    unanswerable = [each["query"] for each in messages if not each["accept"]]
    with tempfile.TemporaryDirectory() as temporary:
        folders = (Path(temporary, str(number)) for number in range(100))
        (first := next(folders)).mkdir()
        met = planted(corpus, first)
        for tree in (corpus / "runbooks", *sorted(each for each in (corpus / "trees").iterdir() if each.is_dir())):
            real_tree(tree, next(folders))
        chatter(messages)
        for asked, search in (([], {}), (unanswerable, {}), (unanswerable, {"search": {"model": str(model_folder())}})):
            (folder := next(folders)).mkdir()
            met &= asyncio.run(speed(corpus, folder, asked, search))
    return met


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1]).resolve()) else 1)
