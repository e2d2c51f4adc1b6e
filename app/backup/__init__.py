"""One archive of the skill files and the database, which restores into either kind of database."""
