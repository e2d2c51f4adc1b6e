"""A pull request is merged as it stood, though the bot has moved on and could not push that yet."""

import pytest

from app.git import outgoing

FILE, STEP = "ops/disk.md", "Step 3 of disk."
EVERY_WAY = pytest.mark.parametrize("how", ["merge", "squash", "rebase"])


def with_an_old_pull_request(bot, git, old, new):
    """It has one line from Slack. The bot has since taken a commit, and Slack has made this change."""
    bot.patch("disk", STEP, f"First from Slack.\n{STEP}")
    bot.sync()
    git.edit(FILE, "Step 1 of disk.", "Step 1, from git.")
    bot.patch("disk", old, new)
    git.refuse_pushes()
    bot.sync(code=1)
    git.refuse_pushes(False)


@EVERY_WAY
def test_a_pull_request_from_before_gits_last_change_is_no_conflict(bot, git, how):
    with_an_old_pull_request(bot, git, STEP, f"Second from Slack.\n{STEP}")
    git.edit(FILE, "Step 1, from git.", "Step 1, from git again.")
    assert git.merge(how)

    assert bot.sync() == {"disk": "merged"}

    for text in (bot.text("disk"), git.show(FILE)):
        assert "Step 1, from git again." in text
        assert f"\nFirst from Slack.\nSecond from Slack.\n{STEP}" in text


@EVERY_WAY
def test_nor_does_it_bring_back_a_line_that_slack_has_since_removed(bot, git, how):
    with_an_old_pull_request(bot, git, "First from Slack.\n", "")
    assert git.merge(how)

    assert bot.sync() == {"disk": "pushed"}

    for text in (bot.text("disk"), git.show(FILE)):
        assert "Step 1, from git." in text
        assert "First from Slack." not in text


def test_a_push_that_arrived_just_before_a_kill_is_known_when_it_is_merged(bot, git, monkeypatch):
    push = outgoing.push

    def push_and_die(*arguments):
        push(*arguments)
        raise SystemExit(137)

    bot.patch("disk", STEP, f"First from Slack.\n{STEP}")
    with monkeypatch.context() as patched:
        patched.setattr(outgoing, "push", push_and_die)
        bot.sync(code=137)
    bot.patch("disk", STEP, f"Second from Slack.\n{STEP}")
    git.refuse_pushes()
    bot.sync(code=1)
    git.refuse_pushes(False)
    assert git.merge()

    assert bot.sync() == {"disk": "pushed"}
    assert f"\nFirst from Slack.\nSecond from Slack.\n{STEP}" in git.show(FILE)
