"""A running bot, and the cost of search in a large library."""

import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import cycle, islice
from pathlib import Path

import psutil

from adapters.sandbox import Sandbox
from adapters.slack.manifest import BOT_SCOPES
from app.settings import load_settings
from app.skills.ledger import Ledger
from app.skills.library import Library
from app.skills.matches import Catalogs, Conversation
from app.skills.vector_store import VectorStore
from benchmarks.retrieval.libraries import lines, pool_of
from skills_store.disk.folder import SkillFolder
from skills_store.scopes import Scope
from state.db.database import Database
from tests.support.bot import SCOPE, BotProcess
from tests.support.model import ModelServer, fails
from tests.support.search import hub_environment

LIBRARIES = (500, 2000)  # skills: two sizes show how the cost grows


@asynccontextmanager
async def running_bot(
    folder: Path, model: str | None, scopes: int, chat: ModelServer | None = None
) -> AsyncIterator[BotProcess]:
    async with Sandbox(scopes=BOT_SCOPES) as slack:
        bot = BotProcess(folder, slack, chat)
        bot.environment |= hub_environment()
        try:
            await bot.start({"search": {"model": model}})
            await slack.wait_for(lambda: not model or bot.log.count("vectors_ready") >= scopes, 1800)
            await slack.wait_for(lambda: not model or "search_model_loaded" in bot.log, 60)
            yield bot
        finally:
            await bot.stop()


async def cost(corpus: Path, folder: Path, model: str | None, size: int) -> None:
    for at, (name, file) in enumerate(islice(cycle(pool_of(corpus).items()), size)):
        (copy := folder / "data/skills" / SCOPE / f"{name[:58]}-{at}").mkdir(parents=True)
        (copy / "SKILL.md").write_bytes(file.read_bytes() + f"\n{at}\n".encode())
    messages = [
        row["query"] for name in ("queries", "oncall-questions") for row in lines(corpus / f"retrieval/{name}.jsonl")
    ]
    async with ModelServer() as chat:
        # Its libraries are loaded, and each turn makes a catalog and then looks a skill up.
        chat.script(*[fails(400)] * 100)
        async with running_bot(folder, model, 1, chat) as bot:
            process = psutil.Process(bot.process.pid)
            ready_s = sum(process.cpu_times()[:2])
            for text in messages[::10]:
                await bot.slack.mention(text)
                await bot.idle()
            peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) / 1024
    print(f"At {size:,} skills: {ready_s:.0f} s of CPU until ready; the bot peaks at {peak:.0f} MiB")

    settings = load_settings(bot.config)
    database = Database.open(None, settings.data_dir)
    ledger = Ledger(database, settings.data_dir)
    library = Library(database, ledger, SkillFolder(folder / "none"))
    library.vectors = VectorStore.open(model, settings, database, ledger) if model else None
    view = await library.view_of({Scope(SCOPE): None})
    catalogs = Catalogs(settings.skills.catalog_chars)
    long = ["\n".join(messages[at:] + messages[:at]) for at in range(0, len(messages), 30)]
    for label, texts in (("the first search", messages[:1]), ("a message", messages), ("a long conversation", long)):
        spent = []
        for search in (lambda text: catalogs.of(view, Conversation(text)), view.match):
            started = time.process_time()
            for text in texts:
                await search(text)
            spent.append((time.process_time() - started) / len(texts) * 1000)
        print(f"  CPU for {label}: {spent[0]:.1f} ms for the catalog, {spent[1]:.1f} ms in lookup mode")
