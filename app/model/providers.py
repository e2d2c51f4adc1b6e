"""The providers that `model.name` can name, and the model that the settings choose among them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from app.model import credentials
from app.model.errors import ModelSetupError
from app.model.extras import require_extra


@dataclass(frozen=True, slots=True)
class Provider:
    module: str  # beside this one
    read_key: Callable[[], str]  # empty if the SDK is to find credentials, or none are needed
    key_names: str  # what to check when the key is refused
    chain_names: str = ""  # and when credentials that the SDK looks for are refused, or not found
    model_hint: str = "`model.name`"  # and when there is no such model
    extra: str | None = None


_COMPATIBLE = Provider(
    "compatible", credentials.compatible, "MODEL_API_KEY", model_hint="`model.name` and `model.base_url`"
)
_AZURE = Provider(
    "azure",
    credentials.azure,
    "AZURE_OPENAI_API_KEY (or AZURE_OPENAI_AD_TOKEN) and AZURE_OPENAI_ENDPOINT",
    "AZURE_CLIENT_ID, AZURE_TENANT_ID and AZURE_CLIENT_SECRET, or the identity that AZURE_TOKEN_CREDENTIALS picks",
    "that `model.name` is a deployment at AZURE_OPENAI_ENDPOINT, and OPENAI_API_VERSION",
)

# By pydantic-ai's prefixes.
PROVIDERS = {
    "anthropic": Provider("anthropic", credentials.anthropic, "ANTHROPIC_API_KEY"),
    "openai": Provider("openai", credentials.openai, "OPENAI_API_KEY"),
    "bedrock": Provider(
        "bedrock",
        credentials.bedrock,
        "AWS_BEARER_TOKEN_BEDROCK and AWS_REGION",
        "AWS_PROFILE, or AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or the machine's role",
        "`model.name` and AWS_REGION",
        extra="bedrock",
    ),
    "google": Provider("gemini", credentials.gemini, "GOOGLE_API_KEY (or GEMINI_API_KEY)", extra="google"),
    "google-cloud": Provider(
        "vertex",
        credentials.vertex,
        "",
        "GOOGLE_APPLICATION_CREDENTIALS (or `gcloud auth application-default login`) and GOOGLE_CLOUD_PROJECT",
        "`model.name`, GOOGLE_CLOUD_PROJECT and GOOGLE_CLOUD_LOCATION",
        extra="google",
    ),
    "azure": _AZURE,
    "azure-responses": replace(_AZURE, module="azure_responses"),
}


@dataclass(frozen=True, slots=True)
class ModelChoice:
    provider: Provider
    model: str
    key: str = field(repr=False)
    base_url: str | None = field(repr=False)

    @property
    def signs_in(self) -> bool:
        """Whether the SDK has to look for credentials, which can take long, and can fail for a while."""
        return bool(self.provider.chain_names) and not self.key

    @property
    def credential_names(self) -> str:
        return self.provider.chain_names if self.signs_in else self.provider.key_names


def provider_of(name: str) -> Provider | None:
    prefix, _, model = name.strip().partition(":")
    return PROVIDERS.get(prefix.lower()) if model.strip() else None


def choose(name: str, base_url: str | None) -> ModelChoice:
    """With `base_url` no prefix is read, since a gateway's own names may start with any of them."""
    if base_url:
        return ModelChoice(_COMPATIBLE, name, _COMPATIBLE.read_key(), base_url)
    if not (provider := provider_of(name)):
        raise ModelSetupError(
            "`model.name` must be anthropic:<model>, openai:<model>, bedrock:<model>, google:<model>, "
            "google-cloud:<model> or azure:<deployment>. For any other provider or a local server, "
            "set `model.base_url` to its Chat Completions address, such as http://127.0.0.1:11434/v1."
        )
    if provider.extra:
        require_extra(provider.extra, "This model")
    return ModelChoice(provider, name.partition(":")[2].strip(), provider.read_key(), None)
