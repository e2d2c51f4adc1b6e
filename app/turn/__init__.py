"""One message, one actor, one visible ending."""
