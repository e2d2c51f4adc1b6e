"""One skill file: its header and body, what is valid, and how it is edited."""
