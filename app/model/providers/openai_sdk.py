"""OpenAI's SDK, for servers that are not OpenAI's.

It would send them OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS, and has no option against that.
"""

from openai import AsyncAzureOpenAI, AsyncOpenAI, Omit


class OtherClient(AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | Omit]:
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": self.user_agent}


class AzureClient(OtherClient, AsyncAzureOpenAI):
    pass
