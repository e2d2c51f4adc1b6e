"""The table of providers. Each has a file here, and a `…_sdk.py` beside it if it subclasses its SDK."""

from urllib.parse import urlsplit

from app.model.errors import ModelSetupError
from app.model.providers import anthropic, azure, bedrock, compatible, gemini, openai, vertex
from app.model.providers.provider import ModelChoice, Provider

_TABLE = (
    anthropic.Anthropic(),
    openai.OpenAI(),
    bedrock.Bedrock(),
    gemini.Gemini(),
    vertex.Vertex(),
    azure.Azure(),
    azure.AzureResponses(),
)
_AT_BASE_URL = compatible.Compatible()
_ALL = (*_TABLE, _AT_BASE_URL)

PROVIDERS = {each.prefix: each for each in _TABLE}
RESERVED_KEYS = frozenset(name for each in _ALL if each.reserved for name in (*each.keys, *each.other_secrets))
MODEL_KEYS = RESERVED_KEYS.union(*(each.keys for each in _ALL))
MODEL_SECRETS = MODEL_KEYS.union(*(each.other_secrets for each in _ALL))
DOTENV = "\n\n".join(each.dotenv for each in _ALL if each.dotenv)


def provider_of(name: str) -> Provider | None:
    prefix, _, model = name.strip().partition(":")
    return PROVIDERS.get(prefix.lower()) if model.strip() else None


def credentials_of(name: str | None, base_url: str | None) -> tuple[str, ...]:
    """The variables that a tool may have beside any model but this one, which signs in with them."""
    provider = None if base_url else provider_of(name or "")
    return (*provider.keys, *provider.other_secrets, *provider.key_files) if provider and not provider.reserved else ()


def choose(name: str, base_url: str | None) -> ModelChoice:
    """The model of that name. With `base_url` no prefix is read, since a gateway's own names may start with any."""
    if base_url:
        if "@" in urlsplit(base_url).netloc:
            raise ModelSetupError("`model.base_url` cannot hold a user or a password.", "Put the key in MODEL_API_KEY.")
        return ModelChoice(_AT_BASE_URL, name, _AT_BASE_URL.read_key(), base_url)
    if not (provider := provider_of(name)):
        *forms, last = (f"{each.prefix}:{each.placeholder}" for each in PROVIDERS.values())
        raise ModelSetupError(
            f"`model.name` must be {', '.join(forms)} or {last}.",
            "For any other provider or a local server, set `model.base_url` to its Chat Completions address, "
            "such as http://127.0.0.1:11434/v1.",
        )
    if provider.extra:
        provider.extra.require("This model")
    return ModelChoice(provider, name.partition(":")[2].strip(), provider.read_key())
