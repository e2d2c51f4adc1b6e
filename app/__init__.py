"""What the bot decides: settings, permissions, turns, changes and tools."""
