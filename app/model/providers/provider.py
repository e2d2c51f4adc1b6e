"""The base class of a provider, and the readers of its variables."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from app.model.errors import ModelSetupError
from app.model.providers.extras import Extra

if TYPE_CHECKING:
    from httpx2 import AsyncClient
    from pydantic_ai.models import Model

Pool: TypeAlias = "AsyncClient"
SdkModel: TypeAlias = "Model"

REHEARSAL_KEY = "rehearsal"  # with a key, no SDK looks for credentials
SET_IT = "Set it in the environment or in .env"


class Provider(ABC):
    """A service that serves models. The settings import each one's file, so only its methods import its SDK."""

    prefix: str  # in `model.name`; the same as pydantic-ai's
    placeholder = "<model>"  # what follows the prefix
    extra: Extra | None = None
    sample_response: dict[str, Any]  # the server's answer in the rehearsal, with a call of `noop`

    # Its secret variables. Each is masked, and no tool gets one while this is the provider in use.
    keys: tuple[str, ...] = ()  # the first that is set is the API key. Git gets none
    other_secrets: tuple[str, ...] = ()  # git gets these, since its credential helper may need them
    key_files: tuple[str, ...] = ()  # paths, so they are not masked
    reserved = False  # no tool and no git gets its secrets, whichever provider is in use

    sign_in_hint = ""  # what to check when the SDK finds no credentials, or they are refused
    model_hint = "`model.name`"  # and when there is no such model

    @property
    def key_hint(self) -> str:
        """What to check when the key is refused."""
        return self.keys[0] + "".join(f" (or {name})" for name in self.keys[1:])

    @property
    def dotenv(self) -> str:
        """Its lines in the `.env` that `init` writes."""
        return f"{self.keys[0]}="

    def read_key(self) -> str:
        """The key, once its variables are checked. It is empty if the SDK is to sign in, or no key is needed."""
        if not (key := optional_key(*self.keys)):
            problem = f"{self.keys[0]} is not set" + "".join(f", nor is {name}" for name in self.keys[1:])
            raise ModelSetupError(f"{problem}.", f"{SET_IT}, or remove `model.name` for lookup mode.")
        return key

    def pool(self, **options: Any) -> Pool:
        """The HTTP client that `build` gets, with these options of httpx's."""
        import anyio
        import httpx2

        anyio.run(anyio.sleep, 0)  # or httpx's first connection imports anyio's backend, on the event loop
        return httpx2.AsyncClient(**options)

    @abstractmethod
    def build(self, choice: "ModelChoice", http: Pool) -> SdkModel: ...

    def sign_in_failure(self, error: BaseException) -> bool | None:
        """For an error that came of signing in, whether it may pass. For any other, None."""
        return None


@dataclass(frozen=True, slots=True)
class ModelChoice:
    """The model that the settings name, and the key for it."""

    provider: Provider
    model: str
    key: str = field(repr=False)
    base_url: str | None = field(default=None, repr=False)

    @property
    def signs_in(self) -> bool:
        """Whether the SDK has to look for credentials, which can take long, and can fail for a while."""
        return bool(self.provider.sign_in_hint) and not self.key

    @property
    def credentials_hint(self) -> str:
        return self.provider.sign_in_hint if self.signs_in else self.provider.key_hint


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
