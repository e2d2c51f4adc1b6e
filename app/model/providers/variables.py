"""Reading a provider's variables from the environment."""

import os

from app.model.errors import ModelSetupError

SET_IT = "Set it in the environment or in .env"


def variable(*names: str) -> str:
    """The value of the first that is set and not empty, or an empty text."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def optional_key(*names: str) -> str:
    for name in names:
        if key := variable(name):
            if not (key.isascii() and key.isprintable()):
                raise ModelSetupError(f"{name} holds a character that no key has.", "Copy the key again.")
            return key
    return ""


def required_key(*names: str) -> str:
    if not (key := optional_key(*names)):
        others = "".join(f", nor is {name}" for name in names[1:])
        raise ModelSetupError(f"{names[0]} is not set{others}.", f"{SET_IT}, or remove `model.name` for lookup mode.")
    return key
