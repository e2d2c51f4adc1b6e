"""Skills on their way in from other places, and out to them."""
