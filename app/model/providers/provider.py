"""What a provider's file declares."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from app.model.providers.extras import Extra

if TYPE_CHECKING:
    from httpx2 import AsyncClient
    from pydantic_ai.models import Model

Pool: TypeAlias = "AsyncClient"
SdkModel: TypeAlias = "Model"

REHEARSAL_KEY = "rehearsal"  # with a key, no SDK looks for credentials


def _plain_pool(**options: Any) -> Pool:
    import anyio
    import httpx2

    anyio.run(anyio.sleep, 0)  # or httpx's first connection imports anyio's backend, on the event loop
    return httpx2.AsyncClient(**options)


@dataclass(frozen=True, slots=True, kw_only=True)
class Provider:
    """The settings import every provider's file, so it imports its SDK only in `build` and `pool`."""

    prefix: str  # in `model.name`; the same as pydantic-ai's
    placeholder: str = "<model>"  # what follows the prefix
    extra: Extra | None = None

    # Its secret variables. Each is masked, and no tool gets one while this is the provider in use.
    keys: tuple[str, ...] = ()  # git does not get them either
    reserved_keys: tuple[str, ...] = ()  # keys that no tool gets, whichever provider is in use
    cloud_secrets: tuple[str, ...] = ()  # git gets them, since its credential helper may need them
    key_files: tuple[str, ...] = ()  # paths, so they are not masked
    read_key: Callable[[], str]  # checks its variables. Empty if the SDK is to sign in, or no key is needed

    dotenv: str  # its lines in the `.env` that `init` writes
    key_hint: str = ""  # what to check when the key is refused
    sign_in_hint: str = ""  # and when the SDK finds no credentials, or they are refused
    model_hint: str = "`model.name`"  # and when there is no such model

    build: Callable[["ModelChoice", Pool], SdkModel]
    pool: Callable[..., Pool] = _plain_pool  # takes the options of httpx's client
    sample_response: dict[str, Any]  # the server's answer in the rehearsal, with a call of `noop`
    # For an error that came of signing in, whether it may pass. For any other, None.
    sign_in_failure: Callable[[BaseException], bool | None] = lambda _: None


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
