"""Asking a model. No provider's library is imported until `Model.warm`."""

from importlib import import_module
from typing import TYPE_CHECKING

from app.model.errors import ContextTooLongError, ModelDownError, ModelSetupError, NoAnswerError

if TYPE_CHECKING:
    from app.model.model import Model
    from app.model.replies import Flaw

__all__ = ["ContextTooLongError", "Flaw", "Model", "ModelDownError", "ModelSetupError", "NoAnswerError"]


def __getattr__(name: str) -> object:
    """`Model` and `Flaw`, on first use. They take 0.1 s to import, and the settings need only `providers`."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("app.model.model"), name)
