"""Asking a model. No provider's library is imported until `Model.warm`."""

# Not `Model`: it takes 0.1 s to import, and the settings need only `providers`.
from app.model.errors import ContextTooLongError, Flaw, ModelDownError, ModelSetupError, NoAnswerError

__all__ = ["ContextTooLongError", "Flaw", "ModelDownError", "ModelSetupError", "NoAnswerError"]
