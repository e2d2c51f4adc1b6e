"""What the bot needs from a chat service, and what it shows there, in no one service's terms."""
