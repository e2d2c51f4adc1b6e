"""A scope's skills as folders and files."""
