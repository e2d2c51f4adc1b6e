from adapters.cli.context import Storage, open_storage

__all__ = ["Storage", "open_storage"]
