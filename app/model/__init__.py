"""Asking a model. No provider's library is imported until `Model.warm`."""

from typing import TYPE_CHECKING

from app.model.errors import ContextTooLongError, Flaw, ModelDownError, ModelSetupError, NoAnswerError

if TYPE_CHECKING:
    from app.model.model import Model

__all__ = ["ContextTooLongError", "Flaw", "Model", "ModelDownError", "ModelSetupError", "NoAnswerError"]


def __getattr__(name: str) -> object:
    """`Model`, on first use. It takes 0.1 s to import, and the settings need only `providers`."""
    if name != "Model":
        raise AttributeError(name)
    from app.model.model import Model

    return Model
