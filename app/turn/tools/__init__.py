"""The tools that the model calls in a turn."""
