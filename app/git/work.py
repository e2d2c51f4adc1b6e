"""What a round with git leaves for the bot to post."""

from app.work.kinds import NewConflict, SyncNote

__all__ = ["NewConflict", "SyncNote"]
