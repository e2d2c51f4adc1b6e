"""The table of words that code acts on."""

import pytest

from app.chat.commands import Stop, is_bare, is_help, save_in, stop_in
from app.chat.vocabulary import Message


def message(text, *, addressed=True):
    return Message("C1", "2.0", "1.0", "U1", text, addressed)


@pytest.mark.parametrize(
    "text", ["help", "Help!", "*HELP*", "`help`", "help? :pray:", "_@U0BOT help_", "help, @U0BOT!"]
)
def test_help_is_the_word_alone(text):
    assert is_help(message(text))
    assert not is_help(message(f"{text} the disk is full"))


@pytest.mark.parametrize(
    ("text", "bare"), [("", True), ("?", True), ("*@U0BOT*", True), (":+1:", False), ("👍", False)]
)
def test_a_bare_mention_has_no_word_and_no_emoji(text, bare):
    assert is_bare(message(text)) is bare
    assert not is_bare(message(text, addressed=False))


@pytest.mark.parametrize(
    ("text", "stop"),
    [
        ("Stop!", Stop.ALONE),
        (":warning: *cancel* cancel", Stop.ALONE),
        ("*@U0BOT: stop*", Stop.ALONE),
        ("stop the consumer: how?", Stop.WITH_MORE),
        ("stopped it by hand", None),
        ("cancel-order is down", None),
        ("$stop", None),
        ("do not stop", None),
    ],
)
def test_a_stop_is_the_first_word(text, stop):
    assert stop_in(message(text)) is stop


@pytest.mark.parametrize(
    ("text", "name", "rest", "alone"),
    [
        ("Save this.", None, "", True),
        ("*save* *this* as a skill :pray:", None, "", True),
        ("save this as `Disk-Full`!", "disk-full", "", True),
        ("save this as größe", "größe", "", True),
        ("save this as vpn https://example.com/docs/F1", "vpn", "https://example.com/docs/F1", True),
        ("save this as vpn:\n1. Run `wg up`", "vpn", "1. Run `wg up`", False),
        ("save this: `df -h` comes first", None, "`df -h` comes first", False),
        ("save this, but not yet", None, "but not yet", False),
        ("save this as soon as you can", None, "as soon as you can", False),
        ("save this as well", None, "as well", False),
    ],
)
def test_save_this_may_name_the_skill_and_keeps_what_follows(text, name, rest, alone):
    save = save_in(message(text))

    assert (save.name, save.rest, save.is_alone) == (name, rest, alone)


@pytest.mark.parametrize("text", ["do not save this", "save thistle", "save the whales", "@U0RAVI save this"])
def test_other_words_save_nothing(text):
    assert save_in(message(text, addressed=False)) is None
