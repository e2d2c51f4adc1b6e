"""The bot without a model: the slash command, its pages and forms, and the Home tab."""
