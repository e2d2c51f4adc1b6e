"""Gemini on Vertex AI, with application default credentials. The SDK refreshes their token in a thread."""

import google.auth
import httpx2
from google.auth import exceptions
from google.oauth2.credentials import Credentials
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google_cloud import GoogleCloudProvider

from app.model import gemini
from app.model.credentials import variable
from app.model.errors import ModelDownError

Pool = gemini.GeminiPool
SAMPLE_RESPONSE = gemini.SAMPLE_RESPONSE

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def build(name: str, key: str, base_url: None, http: httpx2.AsyncClient) -> GoogleModel:
    """Only the rehearsal has a key."""
    credentials, found = (Credentials(key), key) if key else google.auth.default(scopes=_SCOPES)  # type: ignore[no-untyped-call]
    if not (project := variable("GOOGLE_CLOUD_PROJECT") or found or credentials.quota_project_id):
        raise ModelDownError("its credentials name no project; set GOOGLE_CLOUD_PROJECT")
    location = variable("GOOGLE_CLOUD_LOCATION") or "global"  # as in Google's own SDK
    provider = GoogleCloudProvider(credentials=credentials, project=project, location=location, http_client=http)
    return GoogleModel(name, provider=provider)


def sign_in_failure(error: BaseException) -> bool | None:
    """Whether it may pass, or none if it is no failure to sign in."""
    if not isinstance(error, exceptions.GoogleAuthError):
        return None
    return bool(error.retryable) or any(
        isinstance(each, exceptions.TransportError) for each in (error, error.__cause__)
    )
