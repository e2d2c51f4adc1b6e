"""The bot without a model: the slash command, and the pages and forms for a skill."""
