"""A channel's skills on an engineer's machine: its tokens, and the edits that come back."""
