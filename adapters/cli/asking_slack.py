from adapters.cli.context import name_of_user

__all__ = ["name_of_user"]
