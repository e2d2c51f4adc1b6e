"""Gemini on Vertex AI, with application default credentials. The SDK refreshes their token in a thread."""

import os

from app.model.errors import ModelDownError, ModelSetupError
from app.model.providers.gemini import Gemini
from app.model.providers.provider import ModelChoice, Pool, Provider, SdkModel, variable

_KEY_FILE = "GOOGLE_APPLICATION_CREDENTIALS"
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


class Vertex(Provider):
    prefix = "google-cloud"
    extra = Gemini.extra
    key_files = (_KEY_FILE,)
    dotenv = (
        "# google-cloud: (Vertex AI) finds application default credentials.\n"
        "GOOGLE_CLOUD_PROJECT=\nGOOGLE_CLOUD_LOCATION="
    )
    sign_in_hint = f"{_KEY_FILE} (or `gcloud auth application-default login`) and GOOGLE_CLOUD_PROJECT"
    model_hint = "`model.name`, GOOGLE_CLOUD_PROJECT and GOOGLE_CLOUD_LOCATION"
    sample_response = Gemini.sample_response

    def read_key(self) -> str:
        if (file := variable(_KEY_FILE)) and not os.path.isfile(file):
            raise ModelSetupError(f"{_KEY_FILE} names no file.", "Set it to the path of a JSON key file.")
        return ""

    def build(self, choice: ModelChoice, http: Pool) -> SdkModel:
        import google.auth
        from google.oauth2.credentials import Credentials
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google_cloud import GoogleCloudProvider

        key = choice.key  # only the rehearsal has one
        credentials, found = (Credentials(key), key) if key else google.auth.default(scopes=_SCOPES)  # type: ignore[no-untyped-call]
        if not (project := variable("GOOGLE_CLOUD_PROJECT") or found or credentials.quota_project_id):
            raise ModelDownError("its credentials name no project; set GOOGLE_CLOUD_PROJECT")
        location = variable("GOOGLE_CLOUD_LOCATION") or "global"  # as in Google's own SDK
        provider = GoogleCloudProvider(credentials=credentials, project=project, location=location, http_client=http)
        return GoogleModel(choice.model, provider=provider)

    def sign_in_failure(self, error: BaseException) -> bool | None:
        from google.auth.exceptions import GoogleAuthError, TransportError

        if not isinstance(error, GoogleAuthError):
            return None
        return bool(error.retryable) or any(isinstance(each, TransportError) for each in (error, error.__cause__))
