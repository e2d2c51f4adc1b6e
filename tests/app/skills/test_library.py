from app.skills import library
from app.skills.ledger import Ledger
from skills_store.disk.folder import SkillFolder
from skills_store.scopes import Scope


async def test_the_scope_that_was_used_longest_ago_leaves_memory_first(database, tmp_path, monkeypatch):
    monkeypatch.setattr(library, "SKILLS_IN_MEMORY", 12)  # two empty scopes
    skills = library.Library(database, Ledger(database, tmp_path / "data"), SkillFolder(tmp_path / "none"))
    busy, idle, new = (Scope(f"channel/T1/C{number}") for number in range(3))
    kept, dropped = await skills.fresh(busy), await skills.fresh(idle)
    await skills.fresh(busy)

    await skills.catch_up()
    await skills.fresh(new)

    assert await skills.fresh(busy) is kept
    assert await skills.fresh(idle) is not dropped
