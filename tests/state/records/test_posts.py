import time
from types import SimpleNamespace

from state.cleanup import retention
from state.records import posts
from state.records.posts import GivenSkills, Post


async def test_a_doubted_post_is_looked_at_ever_more_seldom_and_then_no_more(database, monkeypatch):
    def at(seconds):
        monkeypatch.setattr(posts, "time", SimpleNamespace(time=lambda: 1_800_000_000.0 + seconds))

    post = Post("C1", "1.0", "2.0")
    at(0)
    for key in ("sure", "doubted"):
        await database.write(posts.record, key, post, None)
    await database.write(posts.recheck, "doubted", 30)

    for age in (30, 120, 480, 1920, 7680):
        at(age - 1)
        assert await database.read(posts.due_for_recheck) == []
        at(age)
        assert await database.read(posts.due_for_recheck) == ["doubted"]
        assert [await database.write(posts.take_for_recheck, "doubted") for _ in range(2)] == [post, None]
    at(10**6)
    assert await database.read(posts.due_for_recheck) == []


def test_the_skills_that_a_post_gave_are_known_for_as_long_as_reads_are(database):
    given = GivenSkills(("zebra", "apple"), is_card=True, sections=("", "step#2"))
    with database.transaction() as connection:
        posts.record(connection, "card", Post("C1", "1.0", "2.0"), None, given)
        posts.record(connection, "notice", Post("C1", "1.0", "3.0"), None)
        retention.prune(connection, time.time() + retention.USAGE - 60)
        assert posts.skills_given(connection, "1.0") == {("C1", "2.0"): given}
        assert posts.find(connection, "notice") is None
        retention.prune(connection, time.time() + retention.USAGE + 60)
        assert posts.skills_given(connection, "1.0") == {}
