"""The bot's posts, told apart as a person would: by what they say."""

import re
from functools import cache
from weakref import WeakKeyDictionary

from adapters.sandbox import GUEST
from tests.faults.script import REASON, TAKE

_RECEIPT = re.compile(r"(?:Saved|Updated|Deleted|Restored) `?([\w-]+)`? · revision (\d+)")
_ANSWER = re.compile(r"Answer to (m\d+)\.")
_SHOWN = re.compile(r"I was shown ([\w -]*)\.")
_SLACKS_TROUBLE = re.compile(r"could not (?:look|read)|not answering my lookups|http_5\d\d|rate_?limited")
_texts = WeakKeyDictionary()


def text(post):
    """Rendering a post is slow, and people look again and again. An update gives it a new body."""
    if _texts.get(post, (None,))[0] is not post.body:
        _texts[post] = post.body, post.text
    return _texts[post][1]


@cache
def source(post):
    """With its links, which `text` leaves out. For a post that is never edited."""
    return str(post.blocks)


def owed(thread):
    return [ask for ask in thread if ask.message and ask.user != GUEST]


def posts(slack, thread):
    return slack.answers(thread[0].message) if thread[0].message else []


def is_card(post):
    return " proposes to " in text(post)


def cards(slack, ask):
    return [post for post in slack.answers(ask.message) if is_card(post) and f"+{ask.entry}" in text(post)]


def receipts(post):
    return [(skill, int(number)) for skill, number in _RECEIPT.findall(text(post))]


def endings(slack, thread):
    """The posts that end a turn: an answer, or the reason why there is none."""
    return [
        post
        for post in posts(slack, thread)
        if not (is_card(post) or _RECEIPT.match(text(post)) or "your change to " in text(post) or REASON in text(post))
    ]


def answered(post):
    """The token of the message that this is the model's answer to, if it is one."""
    found = _ANSWER.search(text(post))
    return found and found[1]


def shown(post):
    """What the model says that it had before it: the thread's tokens, and the skill if the catalog listed it."""
    return {word for words in _SHOWN.findall(text(post)) for word in words.split()}


def blames_slack(post):
    return bool(_SLACKS_TROUBLE.search(text(post)))


def is_done(slack, thread):
    """Each message has an ending. A second answer to one does not stand for another's."""
    return len({answered(post) or post.ts for post in endings(slack, thread)}) >= len(owed(thread))


def says_unread(post):
    return "I did nothing with your last reply" in text(post)


def waits(card):
    return not {"Approve", TAKE}.isdisjoint(card.buttons)


def is_call(post):
    return " asks to run " in text(post)


def in_channel(slack, channel):
    """The bot's posts there and in its threads."""
    return [post for post in slack.room(channel).messages.values() if post.user == slack.bot]


def is_run(post):
    return text(post).startswith("Run of ")


def is_timeline(post):
    return text(post).startswith("Timeline of ")


def is_skip(post):
    return text(post).startswith("I skipped the scheduled ")


def is_check(post):
    return text(post).startswith("Scheduled check of ")


def is_outcome(post):
    """Of a time at which a schedule was due."""
    return is_run(post) or is_skip(post) or is_check(post)


def is_schedules_end(post):
    return " ended the scheduled " in text(post)


def is_from_git(post):
    """A round's note, or a conflict's card."""
    return text(post).startswith(("From git (", "Conflict: "))


def conflicts(posts, skill):
    return [post for post in posts if re.match(rf"Conflict: `?{skill}`? ", text(post))]


def blames_the_disk(post):
    return "No space left on device" in text(post)
