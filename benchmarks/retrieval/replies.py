"""What a running bot with no chat model replies to the questions on real pages: the figures that a user would see."""

import json
import re
from pathlib import Path

from benchmarks.retrieval.libraries import GITLAB, lines, names_by_path
from benchmarks.retrieval.quality import share
from benchmarks.retrieval.running import running_bot
from tests.support.bot import SCOPE, BotProcess
from tests.support.talk import Exchange

SHORT_REPLY = 4000


async def report(corpus: Path, handbooks: Path, folder: Path, model: str | None, *, misses: bool) -> None:
    print("| Questions | Evidence in a short reply | Right given | Wrong given | Or on a button | Where none fits |")
    for pages, questions in (
        (handbooks / GITLAB, handbooks / "questions.jsonl"),
        (corpus / "runbooks", corpus / "retrieval/oncall-questions.jsonl"),
    ):
        (own := folder / pages.name).mkdir()
        async with running_bot(own, model, 0) as bot:
            done = await bot.cli("skills", "import", pages.absolute(), "--scope", SCOPE, "--json", check=False)
            names = names_by_path(map(json.loads, done.stdout.splitlines()), pages)
            names |= {Path(path).stem: name for path, name in names.items()}
            rows = [await _asked(bot, row, names, misses=misses) for row in lines(questions)]
        answerable, others = ([row for row in rows if len(row) == size] for size in (4, 1))
        columns = [list(column) for each in (answerable, others) for column in zip(*each, strict=True)]
        cells = ["-" if None in column else share(column) for column in columns]
        print(f"| {questions.name}, {len(answerable)} + {len(others)} | {' | '.join(cells)} |")


async def _asked(bot: BotProcess, row: dict, names: dict[str, str], *, misses: bool) -> tuple[bool | None, ...]:
    right = {names[page] for page in row.get("pages", row.get("accept"))}
    asked = await bot.slack.mention(row["query"])
    await bot.idle()
    reply = Exchange(asked, bot.slack.answers(asked), [])
    given = {*re.findall(r"Read: ([\w-]+)", reply.text)}
    offered = given | {label.partition(" ")[0] for label in reply.buttons}
    evidence = row.get("evidence") and len(reply.text) <= SHORT_REPLY and _words(row["evidence"]) in _words(reply.text)
    if misses and (given - right or (given and evidence is False)):
        print(f"  gave {'another part of ' * (given <= right)}{', '.join(given)}: {row['query'][:200]!r}")
    return (evidence, bool(given & right), bool(given - right), bool(offered & right)) if right else (bool(given),)


def _words(text: str) -> str:
    """Without its markup, which Slack draws."""
    return " ".join(re.findall(r"[^\W_]+", text))
