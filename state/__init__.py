"""The database: inbox, revisions, proposals, usage and migrations."""
