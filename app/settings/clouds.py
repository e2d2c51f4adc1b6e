"""The secrets of the cloud providers that `model.name` can name, and of the server at `model.base_url`."""

_AWS = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN")
_ENTRA = ("AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD", "IDENTITY_HEADER", "MSI_SECRET")
_BEDROCK = ("AWS_BEARER_TOKEN_BEDROCK",)
_GEMINI = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
_AZURE = ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN")
_BASE_URL = ("MODEL_API_KEY",)

# Unlike the rest, these are of no use to a git host's credential helper.
MODEL_KEYS = frozenset({*_BEDROCK, *_GEMINI, *_AZURE, *_BASE_URL})
CLOUD_SECRETS = MODEL_KEYS | {*_AWS, *_ENTRA}

_BY_PREFIX = {
    "bedrock": (*_BEDROCK, *_AWS),
    "google": _GEMINI,
    "google-cloud": ("GOOGLE_APPLICATION_CREDENTIALS",),
    **dict.fromkeys(("azure", "azure-responses"), (*_AZURE, *_ENTRA)),
}


def credentials_of(name: str | None, base_url: str | None) -> tuple[str, ...]:
    """The variables that this model signs in with. Beside any other model, they may be a tool's own."""
    return _BASE_URL if base_url else _BY_PREFIX.get((name or "").strip().partition(":")[0].lower(), ())
