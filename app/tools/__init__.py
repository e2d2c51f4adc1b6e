"""Tools that act outside the bot: declared commands and MCP servers."""
