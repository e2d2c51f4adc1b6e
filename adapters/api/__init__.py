"""Health, metrics, and the skills API with its client."""
