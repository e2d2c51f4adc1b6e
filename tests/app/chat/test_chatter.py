import pytest

from app.chat.chatter import is_chatter


@pytest.mark.parametrize(
    "text",
    [
        "thanks!",
        "Thank you so much :pray:",
        "ack, looking",
        "ok, on it",
        ":+1:",
        "👍",
        "danke",
        "+1",
        "thanks for your help!",
        "thanks, that's all I need",
        "thanks! didn't know that",
        "no worries, not urgent",
        "thanks, the disk is back at 40%",
        "@U0MEMBER2 can you take this one?",
        "cc @oncall",
        "did you change the config, @U0MEMBER2?",
        "Priya, is that tarball yours?",
        "can someone check the dashboard?",
        "ravi: how is the standby doing?",
    ],
)
def test_these_are_not_for_the_bot(text):
    assert is_chatter(text, ["Ravi Kumar"], after_question=False)


@pytest.mark.parametrize(
    "text",
    [
        "thanks, and what was step 2?",
        "thanks but it still fails",
        "ok, now restart it",
        "thanks, please save that as a skill",
        "it is at 95%, what now?",
        "should I page @U0MEMBER2?",
        "Great, can you show the command?",
        "Postgres is down, can you help?",
        "someone leaked a token, what do I do",
        "redis: how is it restarted?",
        "Production, please",
        "Shorter please",
        "Ugh, can you show step 2?",
        "can you add a note that the owner is @U0MEMBER2",
        "1",
    ],
)
def test_these_may_be(text):
    assert not is_chatter(text, ["Ravi Kumar"], after_question=False)


@pytest.mark.parametrize(("text", "chatter"), [("yes", False), ("ok thanks", False), (":+1:", False), ("thanks", True)])
def test_assent_answers_a_question_of_the_bots(text, chatter):
    assert is_chatter(text, after_question=True) is chatter
