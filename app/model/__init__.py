"""Asking a model. No provider's library is imported until `Model.warm`."""

from app.model.errors import ContextTooLongError, ModelDownError, ModelSetupError, NoAnswerError
from app.model.model import Model
from app.model.replies import Flaw

__all__ = ["ContextTooLongError", "Flaw", "Model", "ModelDownError", "ModelSetupError", "NoAnswerError"]
