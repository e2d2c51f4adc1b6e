"""Each provider's key, and what can be seen to be wrong in its variables before its SDK is imported."""

import os
import re

from app.model.errors import ModelSetupError
from app.model.extras import require_extra

REHEARSAL_KEY = "rehearsal"  # with a key, no SDK looks for credentials

_SET_IT = "Set it in the environment or in .env"
_AWS_FILES = {
    "AWS_CONFIG_FILE": "~/.aws/config",
    "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials",
}  # may name a region


def variable(*names: str) -> str:
    """The first that is set. An empty one is not."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def anthropic() -> str:
    return _required_key("ANTHROPIC_API_KEY")


def openai() -> str:
    return _required_key("OPENAI_API_KEY")


def compatible() -> str:
    return _key("MODEL_API_KEY")


def gemini() -> str:
    return _required_key("GOOGLE_API_KEY", "GEMINI_API_KEY")


def vertex() -> str:
    file = variable("GOOGLE_APPLICATION_CREDENTIALS")
    if file and not os.path.isfile(file):
        raise ModelSetupError("GOOGLE_APPLICATION_CREDENTIALS names no file. Set it to the path of a JSON key file.")
    return ""


def bedrock() -> str:
    files = (os.path.expanduser(variable(name) or default) for name, default in _AWS_FILES.items())
    if not (aws_region() or any(map(os.path.isfile, files))):
        raise ModelSetupError(f"AWS_REGION is not set. {_SET_IT}, to a region such as us-east-1.")
    if key := _key("AWS_BEARER_TOKEN_BEDROCK"):
        return key
    if _key("AWS_ACCESS_KEY_ID") and not _key("AWS_SECRET_ACCESS_KEY"):
        raise ModelSetupError(f"AWS_SECRET_ACCESS_KEY is not set, though AWS_ACCESS_KEY_ID is. {_SET_IT}.")
    return ""


def aws_region() -> str:
    return variable("AWS_REGION", "AWS_DEFAULT_REGION")


def azure() -> str:
    if not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", endpoint := variable("AZURE_OPENAI_ENDPOINT")):
        problem = "is not a resource's address" if endpoint else "is not set"
        raise ModelSetupError(f"AZURE_OPENAI_ENDPOINT {problem}. {_SET_IT}, like https://NAME.openai.azure.com.")
    if key := _key("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"):
        return key
    # Entra ID has to be asked for, so that a forgotten key is an error at the start.
    if not variable("AZURE_CLIENT_ID", "AZURE_TOKEN_CREDENTIALS"):
        raise ModelSetupError(
            f"AZURE_OPENAI_API_KEY is not set. {_SET_IT}, "
            "or set AZURE_CLIENT_ID or AZURE_TOKEN_CREDENTIALS to sign in with Entra ID."
        )
    require_extra("azure", "With no AZURE_OPENAI_API_KEY, signing in with Entra ID")
    return ""


def _required_key(*names: str) -> str:
    if not (key := _key(*names)):
        others = "".join(f", nor is {name}" for name in names[1:])
        raise ModelSetupError(f"{names[0]} is not set{others}. {_SET_IT}, or remove `model.name` for lookup mode.")
    return key


def _key(*names: str) -> str:
    for name in names:
        if key := variable(name):
            if not (key.isascii() and key.isprintable()):
                raise ModelSetupError(f"{name} holds a character that no key has. Copy the key again.")
            return key
    return ""
