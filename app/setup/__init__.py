"""How a channel comes to use the bot."""
