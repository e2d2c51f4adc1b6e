import pytest

from adapters.slack.permalinks import link_to, place_of
from app.chat.vocabulary import Place

HOME = "https://acme.slack.com/"
TS, REPLY = "1700000000.000100", "1700000099.000200"


@pytest.mark.parametrize(
    "link",
    [
        link_to(HOME, "C0OPS", TS, None),
        link_to(HOME, "C0OPS", REPLY, TS),
        f"<https://acme.slack.com/archives/C0OPS/p1700000099000200?cid=C0OPS&amp;thread_ts={TS}|this thread>",
        "[this](https://acme.enterprise.slack.com/archives/C0OPS/p1700000000000100).",
        "https://ACME.slack-gov.com/archives/C0OPS/p1700000000000100/",
        "https://acme.slack.com/messages/C0OPS/p1700000000000100",
        f"https://app.slack.com/client/T0ACME/C0OPS/thread/C0OPS-{TS}",
        f"https://app.slack.com/client/E0ACME/C0OPS/{TS}",
        f"slack://channel?team=T0ACME&id=C0OPS&message={REPLY}&thread_ts={TS}",
    ],
)
def test_each_shape_of_link_names_its_thread(link):
    assert place_of(HOME, link) == Place("C0OPS", TS)


def test_a_link_to_a_channel_names_no_thread():
    assert place_of(HOME, "https://acme.slack.com/archives/C0OPS") == Place("C0OPS")


@pytest.mark.parametrize(
    "link",
    [
        "",
        "https://notslack.example/archives/C0OPS/p1700000000000100",
        "https://acme.slack.com@other.example/archives/C0OPS/p1700000000000100",
        "https://acme.slack.com/files/U0A/F0A/notes.txt",
        "slack://channel?id=../x",
    ],
)
def test_any_other_link_names_nothing(link):
    assert place_of(HOME, link) is None
