"""A section of a runbook as steps to work through, and the values that they ask for."""
