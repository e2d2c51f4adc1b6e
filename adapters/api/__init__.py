"""Health, metrics, and the skills API."""
