"""One archive of the skill files and the database, which restores into either kind of database.

A database's own dump would restore only into its own kind.
"""
