"""Health, metrics, and the read-only skills API with its client."""
