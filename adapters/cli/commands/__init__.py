"""The commands. Each group has a Typer named `commands`, and imports the bot on use, so that --help stays quick."""
