"""The rules that tell a gap from a greeting, and a model's "no skill fits" from an answer."""

import pytest

from app.health.gaps import Miss, grouped
from app.search.subjects import has_a_subject, name_for
from app.turn.misses import without_mark
from app.turn.outcomes import Answer


@pytest.mark.parametrize(
    "text",
    [
        "hi team, how do I get a VPN token?",
        "kafka is down",
        "how do I deploy?",
        "thanks, but the export still fails",
        "getting 502s from checkout",
        "what's our refund policy",
        "need a licence for a contractor",
        "how do I order coffee for the office?",
        "Zertifikat abgelaufen, was tun?",
        "数据库连接失败",
    ],
)
def test_a_question_or_a_problem_has_a_subject(text):
    assert has_a_subject(text)


@pytest.mark.parametrize(
    "text",
    ["hello", "good morning!", "thanks, that worked!", "thank you so much :tada:", "you there?", "@U0123ABCD, lunch?"],
)
def test_a_greeting_or_thanks_has_none(text):
    assert not has_a_subject(text)


@pytest.mark.parametrize(
    ("text", "no_use"),
    [("Rien.\n**NO_SKILL**", True), ("NO_SKILL", True), ("There is no runbook step left, so you are done.", False)],
)
def test_only_its_mark_says_that_a_model_found_no_skill(text, no_use):
    answer = without_mark(Answer(text))

    assert answer.no_use == no_use and "NO_SKILL" not in answer.text and answer.text.endswith(".")


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("how do I renew the VPN certificate?", "vpn certificate expired, what do I do", 1),
        ("redis is out of memory", "Redis memory is full again", 1),
        ("how do I restart kafka?", "how do I restart redis?", 2),
        ("rotate the kafka certificates", "rotate the postgres certificates", 2),
        ("kafka is slow", "how do I add a kafka topic for the billing events", 2),
    ],
)
def test_by_words_alone_a_gap_is_its_subject_and_not_its_verb(first, second, count):
    assert len(grouped([Miss(first, 1, 1), Miss(second, 1, 2)], None)) == count


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("hi folks! how do I rotate the kafka certificates?", "rotate-kafka-certificates"),
        ("Kafka, consumer lag is growing", "kafka-consumer-lag-growing"),
        ("disk full, nothing helps so far", "disk-full-nothing-helps-far"),
        ("the VPN, again", "vpn"),
    ],
)
def test_a_name_leaves_out_a_greeting_and_keeps_the_subject(text, name):
    assert name_for(text) == name
