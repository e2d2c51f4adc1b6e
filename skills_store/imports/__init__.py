"""From files as people keep them to skills, and back."""
