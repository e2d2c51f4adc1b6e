"""`make bench`: Skillbook and a bare bot, side by side, against the same instant Slack and model."""
