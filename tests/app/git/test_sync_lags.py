"""A round records which skills git may have a newer text of."""

import time
from contextlib import closing

import pytest

from state.records import tracking
from tests.support.git import POINTER, Synced, runbook
from tests.support.installation import OPS, skill_text
from tests.support.review import token


def behind(bot, name=None, remotes=("team",), later=0):
    return {key: lag.cause for key, lag in bot.call(tracking.lags, OPS.key, remotes, time.time() + later, name).items()}


def test_a_refused_file_counts_until_it_is_mended_under_whatever_name(tmp_path, database_url):
    with closing(Synced(tmp_path, database_url)) as bot:
        git = bot.repository
        git.commit({f"{name}.md": runbook(name) for name in ("dns", "pods")})
        bot.sync()
        git.commit({"dns.md": runbook("dns", "Step 1", f"STOP {token()}"), "new.md": token()})
        bot.sync("--dry-run", code=1)
        assert behind(bot) == {}
        bot.sync(code=1)
        first = bot.call(tracking.lags, OPS.key, ["team"], time.time())
        bot.sync(code=1)
        assert bot.call(tracking.lags, OPS.key, ["team"], time.time()) == first
        bot.rename("dns", "resolver")
        assert behind(bot) == behind(bot, "resolver") == {"resolver": "refused"}
        assert behind(bot, "pods") == behind(bot, remotes=["other"]) == {}
        git.commit({"dns.md": runbook("dns", "Step 1", "STOP"), "new.md": None})
        bot.sync()
        assert behind(bot) == {}

        bot.configure(url=str(tmp_path / "nowhere"))
        bot.save("own")
        bot.sync(code=1)
        everything = {"resolver": "failing", "pods": "failing"}
        assert (behind(bot), behind(bot, later=1000)) == ({}, everything)
        began = bot.call(tracking.remote, "team", OPS.key).started_at
        bot.sync(code=1), bot.sync(code=1)
        assert (behind(bot), bot.call(tracking.failing, ["team"], time.time())) == (everything, {"team": began})
        bot.configure()
        bot.sync()
        assert (behind(bot, later=1000), bot.call(tracking.failing, ["team"], time.time())) == ({}, {})


@pytest.mark.parametrize("take_gits", [True, False])
def test_a_conflict_counts_until_the_click(bot, git, take_gits):
    bot.patch("pods", "Step 2", "Slack's")
    git.edit("ops/pods.md", "Step 2", "Git's")
    bot.sync(code=1), bot.sync(code=1)
    assert behind(bot) == {"pods": "conflict"}
    bot.decide(bot.conflicts()[0], take_gits)
    assert behind(bot) == {}


def test_a_held_deletion_counts_and_so_does_what_it_holds_up(bot, git):
    git.commit({"ops/dns.md": None, "ops/disk.md": None, "ops/pods.md": runbook("pods", "Step 1", "STOP")})
    bot.sync(code=1)
    assert behind(bot) == {"dns": "deleted", "disk": "deleted", "pods": "held"}
    bot.sync("--allow-deletes")
    assert behind(bot) == {}


def test_a_change_that_cannot_be_pushed_does_not_count(bot, git):
    bot.patch("pods", "Step 1", "One")
    git.refuse_pushes()
    for _ in range(3):
        bot.sync(code=1)
    assert behind(bot) == {}


def test_a_file_that_is_renamed_and_refused_stays_its_skills(bot, git):
    git.rename("ops/dns.md", "ops/resolver.md")
    git.commit({"ops/resolver.md": f"All new: {token()}\n"})
    for _ in range(2):
        assert (bot.sync(code=1), behind(bot)) == ({"dns": "refused"}, {"dns": "refused"})
    git.commit({"ops/resolver.md": "All new.\n"})
    assert (bot.sync(), behind(bot), bot.history("resolver")[0][0]) == ({"resolver": "moved"}, {}, "create")


@pytest.mark.parametrize("newer", [POINTER, runbook("web", "Step 1", token())], ids=["pointer", "credential"])
def test_an_imported_skill_counts_from_the_first_round(empty, git, newer):
    git.commit({"db/deploy.md": runbook("db"), "web/deploy.md": runbook("web")})
    empty.run("skills", "import", git.work, "--scope", OPS)
    git.commit({"web/deploy.md": newer})
    for _ in range(2):
        assert (empty.sync(code=1), behind(empty)) == ({"web-deploy": "refused"}, {"web-deploy": "refused"})
    git.commit({"web/deploy.md": runbook("web", "Step 1", "One")})
    assert (empty.sync(), behind(empty)) == ({"web-deploy": "updated"}, {})


def test_a_supporting_file_counts_only_if_an_older_one_is_served(bot, git):
    git.commit({"drain/SKILL.md": skill_text("drain"), "drain/hosts.csv": "a,b\n", "drain/map.png": POINTER})
    bot.sync(code=1)
    assert behind(bot) == {}
    git.commit({"drain/hosts.csv": POINTER})
    for _ in range(2):
        bot.sync(code=1)
        assert behind(bot) == {"drain": "refused"}
