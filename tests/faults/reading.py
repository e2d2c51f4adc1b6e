"""The bot's posts, told apart as a person would: by what they say."""

import re

from adapters.sandbox import GUEST

_RECEIPT = re.compile(r"(?:Saved|Updated|Deleted|Restored) `?([\w-]+)`? · revision (\d+)")
_ANSWER = re.compile(r"Answer to (m\d+)\.")


def owed(thread):
    return [ask for ask in thread if ask.message and ask.user != GUEST]


def posts(slack, thread):
    return slack.answers(thread[0].message) if thread[0].message else []


def is_card(post):
    return " proposes to " in post.text


def cards(slack, ask):
    return [post for post in slack.answers(ask.message) if is_card(post) and f"+{ask.entry}" in post.text]


def receipts(post):
    return [(skill, int(number)) for skill, number in _RECEIPT.findall(post.text)]


def endings(slack, thread):
    """The posts that end a turn: an answer, or the reason why there is none."""
    return [
        post
        for post in posts(slack, thread)
        if not (is_card(post) or _RECEIPT.match(post.text) or ", about your change to " in post.text)
    ]


def answered(post):
    """The token of the message that this is the model's answer to, if it is one."""
    found = _ANSWER.search(post.text)
    return found and found[1]
