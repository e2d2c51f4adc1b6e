"""Alerts among the people's messages. Each fires, repeats, resolves and fires again, and is owed one card."""

from dataclasses import dataclass, field

from adapters.sandbox import TEAM

BOT = "B0ALERTS"
EVERY = 20  # messages
IN_A_CHANNEL = 20  # so that none is dropped as part of a storm


@dataclass
class Episode:
    channel: str
    number: int
    posts: list = field(default_factory=list)

    @property
    def skill(self):
        return f"queue{self.number}-stuck"

    @property
    def titles(self):
        firing = f"[FIRING:1] Queue{self.number}Stuck (prod)"
        return [firing, firing, f"[RESOLVED] Queue{self.number}Stuck (prod)", firing, "[FIRING:1] NoRunbookYet (prod)"]


def episodes(messages):
    return [Episode(f"C0ALERTS{number // IN_A_CHANNEL}", number) for number in range(max(1, messages // EVERY))]


def furnish(slack, bot, episodes):
    """Gives the channels' settings."""
    for each in episodes:
        bot.put(each.skill, "1. Drain it.", scope=f"channel/{TEAM}/{each.channel}")
    return {slack.add_channel(channel): {"alerts": {"bots": [BOT]}} for channel in {each.channel for each in episodes}}


def check(slack, episodes, checker):
    for each in episodes:
        cards = [[card.text for card in slack.answers(post)] for post in each.posts]
        checker.counts["alert posts"] += len(cards)
        checker.counts["alert cards"] += sum(map(len, cards))
        if not any(cards):
            checker.broken["nothing lost"].append(f"{each.skill} has no card")
        elif list(map(len, cards)) != [1, 0, 0, 0, 0] or f"Read: {each.skill} " not in cards[0][0]:
            checker.broken["one card"].append(f"{each.skill} has {cards}")
    for channel in {each.channel for each in episodes}:
        for post in slack.messages(channel):
            if post.user == slack.bot:
                checker.broken["one card"].append(f"a card outside its thread: {post.text}")
