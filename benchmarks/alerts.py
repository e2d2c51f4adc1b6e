"""Real alerts in each tool's shape, posted to a running bot: which get their runbook, and which get a wrong one.

python -m benchmarks.alerts CORPUS

Each alert is posted once firing and once over. The rules are from kube-prometheus (Apache-2.0), and from awesome-
prometheus-alerts by Samuel Berthe and contributors (CC BY 4.0).
"""

import asyncio
import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from adapters.sandbox import Sandbox
from adapters.slack.manifest import BOT_SCOPES
from state.records.alerts import CARDS_A_MINUTE
from tests.support.alerts import BOT, TOOLS
from tests.support.bot import SCOPE, BotProcess


async def main(corpus: Path, folder: Path) -> None:
    rows = [json.loads(line) for line in (corpus / "retrieval/alerts.jsonl").read_text(encoding="utf-8").splitlines()]
    cases = [(tool, row) for tool in TOOLS for row in rows]
    async with Sandbox(scopes=BOT_SCOPES) as slack:
        bot = BotProcess(folder, slack)
        imported = await bot.records("skills", "import", corpus / "runbooks", "--scope", SCOPE)
        names = {Path(each["path"]).stem: each["name"] for each in imported if each["name"]}
        # In many channels, so that none has a storm.
        channels = [slack.add_channel(f"C0ALERTS{at}") for at in range(len(cases) // CARDS_A_MINUTE + 1)]
        each_one = {"alerts": {"bots": [BOT], "quiet_s": 0}, "also_read": [SCOPE]}
        await bot.start({"channels": dict.fromkeys(channels, each_one)})
        counts: dict[str, Counter[str]] = {tool.__name__: Counter() for tool in TOOLS}
        try:
            for at, (tool, row) in enumerate(cases):
                where = {"bot_id": BOT, "channel": channels[at // CARDS_A_MINUTE]}
                posts = [await slack.say(**tool(row["alert"], row["text"], firing=on), **where) for on in (True, False)]
                await bot.idle()
                cards, late = (slack.answers(post) for post in posts)
                given = re.findall(r"Read: (\S+)", "".join(card.text for card in cards))
                right = len(given) == 1 and given[0] in [names[stem] for stem in row["accept"]]
                outcome = "the right card" if right else "a wrong card" if given else "no card"
                counts[tool.__name__][f"{'with' if row['accept'] else 'without'} a runbook, {outcome}"] += 1
                counts[tool.__name__]["cards for what is over"] += len(late)
            gaps = {each["name"] for each in await bot.records("usage") if each["kind"] == "gap"}
        finally:
            await bot.stop()
    for name, count in counts.items():
        print(f"{name}: {'; '.join(f'{what}: {number}' for what, number in sorted(count.items()))}")
    lacking = {row["alert"] for row in rows if not row["accept"]}
    print(f"usage names {len(gaps & lacking)} of the {len(lacking)} that have none, and {len(gaps - lacking)} others")


with tempfile.TemporaryDirectory() as scratch:
    asyncio.run(main(Path(sys.argv[1]).absolute(), Path(scratch)))
