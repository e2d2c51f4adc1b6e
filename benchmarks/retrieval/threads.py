"""What a running bot with no chat model does with a reply in its thread: stay, keep silent, or change runbook."""

import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path

from adapters.sandbox import ONCALL, SUPPORT, TEAM
from benchmarks.retrieval.libraries import DATA, GITLAB, lines, write_small
from benchmarks.retrieval.running import running_bot
from tests.support.bot import BotProcess

SANDBOX_SKILLS = Path(__file__).parents[2] / "adapters/cli/dev/skills/oncall"
SETS = ("threads", "follow-ups", "follow-ups-held-out")  # nothing was tuned on the last
GOOD = {"same": "the thread's skill", "quiet": "silence", "other": "the right skill", "none": "no skill"}


async def report(handbooks: Path, folder: Path, model: str | None, *, misses: bool) -> None:
    counts: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for channels in ({"ops": ONCALL, "support": SUPPORT}, {"sandbox": SUPPORT, "gitlab": ONCALL}):
        own = folder / next(iter(channels))
        for library, channel in channels.items():
            skills = own / "data/skills/channel" / TEAM / channel
            if library == "sandbox":
                shutil.copytree(SANDBOX_SKILLS, skills)
            elif library != "gitlab":
                write_small(library, skills)
        async with running_bot(own, model, len(channels) - ("gitlab" in channels)) as bot:
            if "gitlab" in channels:
                await bot.cli(
                    "skills", "import", handbooks / GITLAB, "--scope", f"channel/{TEAM}/{ONCALL}", check=False
                )
                await bot.slack.wait_for(lambda: not model or bot.log.count("vectors_ready") > 1, 1800)
            for name, row in ((it, row) for it in SETS for row in lines(DATA / f"{it}.jsonl")):
                if row["library"] in channels:
                    outcome = await _outcome(bot, row, channels[row["library"]])
                    counts[name, row["library"], row["expect"]][outcome] += 1
                    if misses and outcome != GOOD[row["expect"]]:
                        print(f"  {row['expect']}, but {outcome}: {row['skill']}: {row['reply']}")
    print("| Set | Library | Should get | Got it | Else |")
    for (name, library, kind), count in sorted(counts.items()):
        others = ", ".join(f"{n} {what}" for what, n in count.most_common() if what != GOOD[kind])
        print(f"| {name} | {library} | {GOOD[kind]} | {count[GOOD[kind]]} of {count.total()} | {others} |")


async def _outcome(bot: BotProcess, row: dict, channel: str) -> str:
    root = await bot.slack.mention(f"${row['skill']} {row['first']}", channel=channel)
    await bot.idle()
    # A follow-up with no question mark is answered only if it mentions the bot.
    send = bot.slack.mention if row["expect"] == "same" and "?" not in row["reply"] else bot.slack.say
    reply = await send(re.sub(r"@(U\w+)", r"<@\1>", row["reply"]), channel=channel, thread=root)
    await bot.idle()
    answer = "\n".join(post.text for post in bot.slack.answers(reply))
    if not (read := re.search(r"Read: (\S+)", answer)):
        return "no skill" if answer else "silence"
    if read[1] == row["skill"]:
        return "the thread's skill"
    return "the right skill" if read[1] in row.get("accept", ()) else "a wrong skill"
