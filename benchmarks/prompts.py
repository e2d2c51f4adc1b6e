"""What a running bot sends to the model: how much, how much of it can be cached, and whether the right skill is in it.

python -m benchmarks.prompts CORPUS HANDBOOKS [--against COMMAND] [--words]

COMMAND is the `skillbook` of a release that reads skills whole, to be measured beside this one. A request's size is the
characters of its tools and messages. The stand-in model knows the right section, and asks for it at once if the
catalog names it. The questions are model-labelled, and `retrieval/data/incident-talk.txt` is model-written.
"""

import argparse
import asyncio
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from adapters.sandbox import Sandbox
from adapters.slack.manifest import BOT_SCOPES
from app.settings.sections import DEFAULT_SEARCH_MODEL
from benchmarks.retrieval.libraries import DATA, GITLAB, lines, names_by_path, pool_of
from skills_store.format.document import parse
from skills_store.names import name_from_folder
from tests.support.bot import SCOPE, SKILLBOOK, BotProcess
from tests.support.model import ModelServer, calls, says
from tests.support.model_wire import Request
from tests.support.search import hub_environment
from tests.support.talk import ask, reads

PAGE_CHARS = 50_000
GOALS = {"section": 0.5, "prefix": 0.65, "ten": 0.97}


@dataclass
class Measured:
    command: str
    search_model: str | None
    corpus: Path
    handbooks: Path

    @asynccontextmanager
    async def bot(self, *pages: Path, skills: dict[str, Path] | None = None) -> AsyncIterator[tuple[BotProcess, dict]]:
        """A bot with these pages imported or these skills copied in, and each page's name by its path."""
        with tempfile.TemporaryDirectory() as folder:
            async with Sandbox(scopes=BOT_SCOPES) as slack, ModelServer() as model:
                bot, names = BotProcess(Path(folder), slack, model), {}
                bot.argv, bot.environment = (self.command,), bot.environment | hub_environment()
                bot.configure({"search": {"model": None}})
                for each in pages:
                    argv = [self.command, "--config", bot.config, "skills", "import", each, "--scope", SCOPE, "--json"]
                    done = await asyncio.to_thread(subprocess.run, argv, env=bot.environment, capture_output=True)
                    names |= names_by_path(map(json.loads, done.stdout.splitlines()), each)
                for name, file in (skills or {}).items():
                    bot.path(name).parent.mkdir(parents=True)
                    shutil.copy(file, bot.path(name))
                try:
                    await bot.start({"search": {"model": self.search_model}})
                    await slack.wait_for(lambda: not self.search_model or "vectors_ready" in bot.log, 1800)
                    await ask(bot, "hello", calls("skill_list", query="hello"))  # which waits for the whole index
                    yield bot, names
                finally:
                    await bot.stop()

    async def figures(self) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as folder:
            largest = max((self.handbooks / GITLAB).rglob("*.md"), key=lambda path: path.stat().st_size)
            text = largest.read_text(encoding="utf-8")[:PAGE_CHARS].rpartition("\n")[0]
            (Path(folder) / "long-page.md").write_text(text, encoding="utf-8")
            async with self.bot(Path(folder)) as (bot, _):
                found = await self._section(bot, "alone")
            async with self.bot(self.corpus / "runbooks", Path(folder)) as (bot, _):
                found |= await self._section(bot, "among 182 runbooks") | await self._prefix(bot)
        async with self.bot(self.handbooks / GITLAB) as (bot, names):
            found |= await self._pages(bot, names)
        async with self.bot(skills=pool_of(self.corpus)) as (bot, _):
            rows = lines(self.corpus / "retrieval/queries.jsonl")
            named = [name_from_folder(row["skill"]) in _named(await _first(bot, row["query"])) for row in rows]
        return found | {"named: the right one of 774 skills": mean(named)}

    async def _section(self, bot: BotProcess, library: str) -> dict[str, float]:
        sections = [each for each in parse(bot.read("long-page")).outline().listed if each.content]
        sizes: dict[str, list[int]] = {"": [], ", after its outline": []}
        for section in sections[:: max(len(sections) // 12, 1)]:
            question, one = f"what does long-page say about {section.heading}?", f"#{section.anchor}"
            by_section = [calls("skill_read", name="long-page", section=one)] * (self.command == SKILLBOOK)
            slow = await ask(bot, question, reads("long-page"), *by_section)
            is_named = by_section and section.heading in slow.requests[0].text.partition("<skill_matches>")[2]
            quick = await ask(bot, question, *by_section) if is_named else slow
            for each, turn in zip(sizes.values(), (quick, slow), strict=True):
                each.append(sum(len(_sent(request)) for request in turn.requests))
        return {f"section: characters, {library}{how}": mean(each) for how, each in sizes.items()}

    async def _prefix(self, bot: BotProcess) -> dict[str, float]:
        asked, shares = [row["query"] for row in lines(self.corpus / "retrieval/oncall-questions.jsonl")], []
        for one, other in zip(asked[:60:2], asked[1::2], strict=False):
            first = await ask(bot, one, says("Check the pods first."))
            second = await ask(bot, other, thread=first.asked)
            sent = [_sent(turn.requests[0]) for turn in (first, second)]
            shares.append(_common_chars(*sent) / max(map(len, sent)))
        return {"prefix: shared by two turns": mean(shares), "prefix: the least": min(shares)}

    async def _pages(self, bot: BotProcess, names: dict[str, str]) -> dict[str, float]:
        talk = (DATA / "incident-talk.txt").read_text(encoding="utf-8").splitlines()
        asked, buried = [], []
        for row in (row for row in lines(self.handbooks / "questions.jsonl") if row["pages"]):
            right = {names.get(page) for page in row["pages"]}
            asked.append(bool(right & _described(await _first(bot, row["query"]))))
            thread = await bot.slack.say(talk[0])
            for text in (*talk[1:5], row["query"], *talk[5:36]):
                await bot.slack.say(text, thread=thread)
            buried.append(bool(right & _described(await _first(bot, "is there a runbook for this?", thread=thread))))
        return {"ten: the right GitLab page": mean(asked), "in ten, if the sixth message of 38 asks": mean(buried)}


async def _first(bot: BotProcess, text: str, **where: object) -> Request:
    return (await ask(bot, text, **where)).requests[0]


def _sent(request: Request) -> str:
    """The request in the order in which providers read it."""
    return json.dumps([request.body.get("tools"), request.body["messages"]], ensure_ascii=False)


def _common_chars(one: str, other: str) -> int:
    return next((at for at, (ours, theirs) in enumerate(zip(one, other, strict=False)) if ours != theirs), len(one))


def _described(request: Request) -> set[str]:
    return set(re.findall(r"^- ([\w.-]+): ", request.text.partition("<skill_")[2], re.M)[:10])


def _named(request: Request) -> Iterable[str]:
    return re.findall(r"^(?:- )?([\w.-]+)(?:: |$)", request.text.partition("<skill_")[2], re.M)


def _is_missed(label: str, ours: float, theirs: float | None) -> bool:
    match label.partition(":")[0]:
        case "section":
            return theirs is not None and "outline" not in label and ours > GOALS["section"] * theirs
        case "named":
            return theirs is not None and ours < theirs
        case kind:
            return ours < GOALS.get(kind, 0)


async def main(arguments: argparse.Namespace) -> int:
    where = (
        None if arguments.words else DEFAULT_SEARCH_MODEL,
        arguments.corpus.absolute(),
        arguments.handbooks.absolute(),
    )
    ours = await Measured(SKILLBOOK, *where).figures()
    theirs = await Measured(str(arguments.against.absolute()), *where).figures() if arguments.against else {}
    missed = [label for label, value in ours.items() if _is_missed(label, value, theirs.get(label))]
    for label, value in ours.items():
        shown = [f"{it:.1%}" if it <= 1 else f"{it:,.0f}" for it in (value, theirs.get(label)) if it is not None]
        print(f"| {label} | {' | '.join(shown)} |{' MISSED' * (label in missed)}")
    return int(bool(missed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("handbooks", type=Path)
    parser.add_argument("--against", type=Path, metavar="COMMAND")
    parser.add_argument("--words", action="store_true", help="without the search model")
    sys.exit(asyncio.run(main(parser.parse_args())))
