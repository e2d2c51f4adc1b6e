"""The runbook under an alert, with no model and before anyone asks."""
