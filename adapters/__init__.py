"""The ways in and out: Slack's API, the HTTP server and the command line."""
