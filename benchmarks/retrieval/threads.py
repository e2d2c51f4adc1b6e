"""What a running bot with no chat model does with a reply in its thread: stay, keep silent, or change runbook."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.retrieval.libraries import DATA, GITLAB, SANDBOX_SKILLS, lines, write_small
from benchmarks.retrieval.running import running_bot
from tests.support.bot import SCOPE, BotProcess

SETS = ("threads", "follow-ups", "follow-ups-more")  # the last was written apart, but has been in view since
COLLEAGUES = ("Ana", "Hannah", "Jess", "Leo", "Marco", "Nina", "Omar", "Priya", "Sam", "Tom")  # whom replies call
GOOD = {"same": "the thread's skill", "quiet": "silence", "other": "the right skill", "none": "no skill"}


async def report(handbooks: Path, folder: Path, model: str | None, *, misses: bool) -> None:
    pages = {"sandbox": SANDBOX_SKILLS, "gitlab": handbooks / GITLAB}
    for team in ("ops", "support"):
        write_small(team, pages.setdefault(team, folder / f"{team}-skills"))
    print("| Library | Set | Should get | Got it | Else |")
    for library, source in pages.items():
        counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        rows = [(name, row) for name in SETS for row in lines(DATA / f"{name}.jsonl") if row["library"] == library]
        (own := folder / library).mkdir()
        async with running_bot(own, model, 0) as bot:
            await bot.cli("skills", "import", source, "--scope", SCOPE, check=False)
            for colleague in COLLEAGUES:
                bot.slack.add_user(f"U0{colleague.upper()}")
            for name, row in rows:
                outcome, wanted = await _outcome(bot, row), GOOD[row["expect"]]
                counts[name, wanted][outcome] += 1
                if misses and outcome != wanted:
                    print(f"  {row['expect']}, but {outcome}: {row['skill']}: {row['reply']}")
        for (name, wanted), count in sorted(counts.items()):
            others = ", ".join(f"{n} {what}" for what, n in count.most_common() if what != wanted)
            print(f"| {library} | {name} | {wanted} | {count[wanted]} of {count.total()} | {others} |")


async def _outcome(bot: BotProcess, row: dict) -> str:
    root = await bot.slack.mention(f"${row['skill']} {row['first']}")
    await bot.idle()
    # A follow-up with no question mark is answered only if it mentions the bot.
    send = bot.slack.mention if row["expect"] == "same" and "?" not in row["reply"] else bot.slack.say
    reply = await send(re.sub(r"@(U\w+)", r"<@\1>", row["reply"]), thread=root)
    await bot.idle()
    answer = "\n".join(post.text for post in bot.slack.answers(reply))
    if not (read := re.search(r"Read: (\S+)", answer)):
        return "no skill" if answer else "silence"
    if read[1] == row["skill"]:
        return "the thread's skill"
    return "the right skill" if read[1] in row.get("accept", ()) else "a wrong skill"
