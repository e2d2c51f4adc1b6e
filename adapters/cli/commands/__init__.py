"""One module for each group of commands. Each has a Typer named `commands`, and imports what is heavy on use."""
