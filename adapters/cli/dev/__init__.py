"""`skillbook dev`: the real bot, a local stand-in for Slack, and examples to try."""
