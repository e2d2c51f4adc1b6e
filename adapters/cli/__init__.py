"""The `skillbook` command, which wires everything together."""
