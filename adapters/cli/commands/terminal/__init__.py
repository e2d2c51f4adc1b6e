"""The commands for an engineer's machine. They never import the bot."""
