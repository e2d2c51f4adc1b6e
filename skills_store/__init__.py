"""SKILL.md on disk: format, scopes, edits, guard and index. No Slack, model or database."""
