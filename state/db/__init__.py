"""The connection to SQLite or PostgreSQL, and the schema."""
