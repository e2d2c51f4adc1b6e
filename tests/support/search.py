"""The real search model, which is fetched from the hub once and then comes from the hub's cache."""

import asyncio
import os
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest
from sqlalchemy import select

from app.search import model_files
from app.settings.sections import DEFAULT_SEARCH_MODEL
from app.skills.vector_store import stored_names
from skills_store.format.document import digest
from state.db import tables
from state.db.database import Database


def hub_environment():
    """What a process with a home of its own needs to share this one's cache, and its way to the hub."""
    from huggingface_hub.constants import HF_HUB_CACHE

    passed = {name: value for name, value in os.environ.items() if name.startswith(("HF_", "SSL_CERT_"))}
    return passed | {"HF_HUB_CACHE": HF_HUB_CACHE}


@cache
def model_folder():
    """Skips the test if the model cannot be had, unless REQUIRE_SEARCH_MODEL is set."""
    try:
        return model_files.find(DEFAULT_SEARCH_MODEL, Path()).tokenizer.parent
    except model_files.SearchModelError as error:
        if os.environ.get("REQUIRE_SEARCH_MODEL"):
            raise
        pytest.skip(f"needs {DEFAULT_SEARCH_MODEL}: {error}")


async def indexed(bot):
    """Waits until the running bot has stored the vectors of every skill on its disk. Gives them by digest."""
    wanted = {digest(path.read_bytes()) for path in bot.data.rglob("SKILL.md")}
    async with asyncio.timeout(120):
        while not wanted <= (stored := await asyncio.to_thread(stored_vectors, bot)).keys():
            await asyncio.sleep(0.1)
    return stored


def stored_vectors(bot, *, first_too=False):
    """The vectors that this code has finished, or with `first_too` begun, by digest."""
    endings = stored_names("")[: 1 + first_too]
    with closing(Database.open(bot.database_url, bot.data)) as database, database.transaction(writes=False) as reading:
        rows = reading.execute(select(tables.vectors))
        return {row.digest: bytes(row.numbers) for row in rows if row.model.endswith(endings)}
