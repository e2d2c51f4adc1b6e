"""The doors: the only code that knows Slack, HTTP or argv."""
