"""SKILL.md on disk: format, scopes, edits, guard, search and imports. No Slack, model or database."""
