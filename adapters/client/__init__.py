"""The skills API from an engineer's machine. Nothing here imports the bot."""
