"""The bot's process, and the wiring of its parts."""
