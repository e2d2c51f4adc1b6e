from adapters.cli.commands.skills.indexes import get_ready

__all__ = ["get_ready"]
