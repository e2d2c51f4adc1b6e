"""The rules that tell a gap from chatter, and a model's "no skill fits" from an answer."""

import pytest

from app.chat.topics import wants_a_runbook
from app.health.gaps import Miss, grouped
from app.turn.misses import without_mark
from app.turn.outcomes import Answer


@pytest.mark.parametrize(
    "text",
    [
        "hi team, how do I get a VPN token?",
        "kafka is down",
        "thanks, but the export still fails",
        "getting 502s from checkout",
        "what's our refund policy",
        "need a licence for a contractor",
        "how do I order coffee for the office?",
        "Zertifikat abgelaufen, was tun?",
        "数据库连接失败",
    ],
)
def test_a_question_or_a_problem_wants_a_runbook(text):
    assert wants_a_runbook(text)


@pytest.mark.parametrize(
    "text",
    [
        "hello",
        "thanks, that worked!",
        "you there?",
        "testing 1 2 3",
        "any other ideas?",
        "are you a real person?",
        "what's the weather like?",
        "happy friday everyone :tada:",
        "can you summarize this thread?",
        "which skills do we have?",
        "deploying the hotfix now",
        "the api is healthy again",
        "@U0123ABCD can you take a look?",
    ],
)
def test_chatter_does_not(text):
    assert not wants_a_runbook(text)


@pytest.mark.parametrize(
    ("text", "no_use"),
    [
        ("I don't have a runbook for that.", True),
        ("I read disk-full, but it doesn\u2019t cover Kafka.", True),
        ("None of the skills here applies.", True),
        ("Sorry. That runbook is about disks, not mailboxes.", True),
        ("There is no matching procedure, so this is general advice.", True),
        ("Rien.\n**NO_SKILL**", True),
        ("Vacuum the journal. If no runbook step helps, page someone.", False),
        ("Run `df -h`. It has no effect on the data.", False),
    ],
)
def test_a_model_says_that_no_skill_fits(text, no_use):
    answer = without_mark(Answer(text))

    assert answer.no_use == no_use and "NO_SKILL" not in answer.text and not answer.text.endswith("*")


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("how do I renew the VPN certificate?", "vpn cert expired, what now", 1),
        ("redis is out of memory", "Redis memory is full again", 1),
        ("how do I restart kafka?", "how do I restart redis?", 2),
        ("rotate the kafka certificates", "rotate the postgres certificates", 2),
        ("kafka is slow", "how do I add a kafka topic for the billing events", 2),
    ],
)
def test_by_words_alone_a_gap_is_its_subject_and_not_its_verb(first, second, count):
    assert len(grouped([Miss(first, 1, 1), Miss(second, 1, 2)], None)) == count
