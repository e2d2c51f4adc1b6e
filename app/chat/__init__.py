"""What the bot needs from a chat service, and what it shows there, in no one service's terms.

A second service would still need more than an adapter. The settings check Slack's ids, messages name it, work is keyed
by its timestamps, cards are sized to its limits, and one scope is called `adapter/slack`.
"""
