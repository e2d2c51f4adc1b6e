"""Real alerts, posted to a running bot: which get their runbook and its section, and which get a wrong one.

python -m benchmarks.alerts [CORPUS] [--handbooks HANDBOOKS] [--cards]

The corpus's alerts are posted in each tool's shape, once firing and once over. Their rules are from kube-prometheus
(Apache-2.0), and from awesome-prometheus-alerts by Samuel Berthe and contributors (CC BY 4.0). The handbooks' alerts
are GitLab's (MIT), each with its own link.
"""

import argparse
import asyncio
import json
import re
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from adapters.sandbox import Sandbox
from adapters.slack.manifest import BOT_SCOPES
from benchmarks.retrieval.libraries import GITLAB, lines
from state.records.alerts import CARDS_A_MINUTE
from tests.support.alerts import BOT, SHAPES, grafana
from tests.support.bot import SCOPE, BotProcess

_GITLABS_LINKS = "https://gitlab.com/gitlab-com/runbooks/-/blob/master/"
_ONLY_A_LINK = re.compile(r"\s*(?:[-*•]|\d+\.) (?:[^\[\n]{0,30}: )?(?:\[[^\]]*\]\(\S+\)|<?https?:\S+|\S+ \(`\S+`\))$")


async def by_name(corpus: Path) -> list[str]:
    """The report on the corpus's alerts, which have no link."""
    rows = lines(corpus / "retrieval/alerts.jsonl")
    cases = [(shape, row) for shape in SHAPES for row in rows]
    counts: dict[str, Counter[str]] = {shape.__name__: Counter() for shape in SHAPES}
    async with _running(corpus / "runbooks", len(cases)) as (bot, paths, channels):
        for (shape, row), channel in zip(cases, channels, strict=True):
            posts = [shape(row["alert"], row["text"], firing=on) for on in (True, False)]
            cards, late = await _answers(bot, channel, posts)
            given = [paths[name].stem for card in cards for name in re.findall(r"Read: ([\w-]+)", card.text)]
            right = len(given) == 1 and given[0] in row["accept"]
            outcome = "the right card" if right else "a wrong card" if given else "no card"
            counts[shape.__name__][f"{'with' if row['accept'] else 'without'} a runbook, {outcome}"] += 1
            counts[shape.__name__]["cards for what is over"] += len(late)
        gaps = {each["name"].partition(" on ")[0] for each in await bot.records("usage") if each["kind"] == "gap"}
    lacking = {row["alert"] for row in rows if not row["accept"]}
    return [
        *(f"{name}: {'; '.join(f'{what}: {n}' for what, n in sorted(it.items()))}" for name, it in counts.items()),
        f"usage names {len(gaps & lacking)} of the {len(lacking)} that have none, and {len(gaps - lacking)} others",
    ]


async def by_link(handbooks: Path, *, with_cards: bool = False) -> list[str]:
    """The report on the handbooks' alerts, which link to a page and perhaps a section."""
    rows, report = lines(handbooks / "alerts.jsonl"), []
    count: Counter[str] = Counter()
    async with _running(handbooks / GITLAB / "docs", len(rows)) as (bot, paths, channels):
        for row, channel in zip(rows, channels, strict=True):
            (cards,) = await _answers(bot, channel, [grafana(row["alert"], link=_GITLABS_LINKS + row["link"])])
            text = "\n".join(card.text for card in cards)
            given = [paths[name] for name in re.findall(r"Read: ([\w-]+)", text)]
            is_right = len(given) == 1 and given[0].match(row["page"])
            count["page"] += is_right
            count["section"] += bool(is_right and row["heading"] and f"› {row['heading']}\n" in text)
            count["outline"] += "Show opens them" in text
            count["links"] += sum(bool(_ONLY_A_LINK.match(line)) for line in text.splitlines()) > 1
            report += [f"=== {row['alert']}, {row['link']}\n{text}\n"] if with_cards or not is_right else []
    anchored = sum(bool(row["heading"]) for row in rows)
    return [
        *report,
        f"the linked page: {count['page']} of {len(rows)}; the linked section: {count['section']} of {anchored}",
        f"cards with an outline and no steps: {count['outline']}; with a list of links: {count['links']}",
    ]


@asynccontextmanager
async def _running(runbooks: Path, posts: int) -> AsyncIterator[tuple[BotProcess, dict[str, Path], list[str]]]:
    """A bot with the runbooks, each skill's file, and a channel for each post, so that none has a storm."""
    with tempfile.TemporaryDirectory() as folder:
        async with Sandbox(scopes=BOT_SCOPES) as slack:
            bot = BotProcess(Path(folder), slack)
            done = await bot.cli("skills", "import", runbooks, "--scope", SCOPE, "--json", check=False)
            imported = [json.loads(line) for line in done.stdout.splitlines()]  # it may have refused a file
            channels = [slack.add_channel(f"C0ALERTS{at}") for at in range(posts // CARDS_A_MINUTE + 1)]
            each_one = {"alerts": {"bots": [BOT], "quiet_s": 0}, "also_read": [SCOPE]}
            await bot.start({"channels": dict.fromkeys(channels, each_one)})
            try:
                paths = {each["name"]: runbooks / each["path"] for each in imported if each["status"] == "created"}
                yield bot, paths, [channels[at // CARDS_A_MINUTE] for at in range(posts)]
            finally:
                await bot.stop()


async def _answers(bot: BotProcess, channel: str, posts: Sequence[dict[str, Any]]) -> list[list[Any]]:
    said = [await bot.slack.say(**post, bot_id=BOT, channel=channel) for post in posts]
    await bot.idle()
    return [bot.slack.answers(each) for each in said]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?")
    parser.add_argument("--handbooks", type=Path)
    parser.add_argument("--cards", action="store_true", help="print each card of the handbooks")
    asked = parser.parse_args()
    if asked.corpus:
        print(*asyncio.run(by_name(asked.corpus.absolute())), sep="\n")
    if asked.handbooks:
        print(*asyncio.run(by_link(asked.handbooks.absolute(), with_cards=asked.cards)), sep="\n")


if __name__ == "__main__":
    main()
