"""Markdown as Slack's rich text, which a modal can show, and in which no text is read as a mention.

The converters on PyPI make mrkdwn, which has no lists, or `table` blocks, which a modal cannot hold.
"""
