"""Asking a model. No provider's library is imported until `Model.warm`."""

from app.model.errors import ContextTooLongError, ModelDownError, ModelSetupError, NoAnswerError
from app.model.model import Model

__all__ = ["ContextTooLongError", "Model", "ModelDownError", "ModelSetupError", "NoAnswerError"]
