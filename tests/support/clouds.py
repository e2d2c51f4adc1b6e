"""A stand-in for Bedrock, Gemini, Vertex AI and Azure OpenAI, and for the services that sign in to them.

    async with running_cloud(folder) as cloud:
        os.environ.update(cloud.credentials("bedrock"))
        cloud.script(calls("skill_read", name="deploy-check"), refuses("limited"))

It is scripted as a `ModelServer` is. It checks each request's key, token or signature, and refuses a wrong one as that
provider would. `environment` leaves no SDK a way to any other host, or to the developer's own credentials.
"""

import asyncio
import hashlib
import hmac
import ipaddress
import json
import os
import re
import socket
import ssl
import time
import uuid
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from unittest import mock
from urllib.parse import quote

from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.cloud_wire import Azure, Converse, Gemini, Vertex
from tests.support.environment import in_bare_environment
from tests.support.model import ModelServer, fails
from tests.support.model_wire import Chat, Responses
from tests.support.ports import free_port

KEY = "marmalade-on-toast"  # in no credential's shape, so that only its variable can get it masked
AWS_ID, ROLE_ID, TOKEN = "STANDINKEYID0001", "STANDINROLEID0001", "token-from-the-stand-in"
NAMES = {
    "bedrock": "bedrock:eu.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "google": "google:gemini-3-flash-preview",
    "google-cloud": "google-cloud:gemini-3-flash-preview",
    "azure": "azure:prod-chat",
    "azure-responses": "azure-responses:gpt-5",
}

_ROUTES = {
    r"/model/(?P<model>[^/]+(/[^/]+)?)/converse": Converse,
    r"/v1beta/models/(?P<model>.+):generateContent": Gemini,
    r"/v1beta1/projects/[^/]+/locations/[^/]+/publishers/google/models/(?P<model>.+):generateContent": Vertex,
    r"/openai/(v1|deployments/[^/]+)/chat/completions": Azure(Chat),
    r"/openai(/v1)?/responses": Azure(Responses),
}
_ROLE = f"""<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>{ROLE_ID}</AccessKeyId>
<SecretAccessKey>{KEY}</SecretAccessKey><SessionToken>{TOKEN}</SessionToken>
<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"""
_NO_ROLE = "<ErrorResponse><Error><Code>ExpiredToken</Code><Message>No.</Message></Error></ErrorResponse>"


def refuses(why):
    """In the provider's own words: `too_long`, `bad_key`, `no_model` or `limited`."""
    return fails(400, why)


@asynccontextmanager
async def running_cloud(folder):
    """With its environment in place. No other host can be looked up meanwhile, and a try fails the test."""
    resolve, strays = socket.getaddrinfo, []

    def loopback_only(host, *rest, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            strays.append(host)
            raise socket.gaierror
        return resolve(host, *rest, **options)

    with in_bare_environment(), mock.patch("socket.getaddrinfo", loopback_only):
        async with CloudServer(folder) as cloud:
            os.environ.update(cloud.environment)
            yield cloud
    assert not strays


class CloudServer(ModelServer):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.urls = []  # of the requests for a model
        self.sign_ins = 0
        self.sign_in_status = 200
        self.token_life_s = 3600
        self.hung_up = asyncio.Event()  # the client did, on a request that was being held

    @property
    def environment(self):
        folder = self.folder
        return {
            "HOME": str(folder),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": self.origin,
            "AWS_CONFIG_FILE": str(folder / "aws-config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(folder / "aws-credentials"),
            "BOTO_CONFIG": str(folder / "boto"),
            "NO_GCE_CHECK": "true",
            **dict.fromkeys(("GCE_METADATA_HOST", "GCE_METADATA_IP"), f"127.0.0.1:{self.port}"),
            "CLOUDSDK_CONFIG": str(folder / "gcloud"),
            **dict.fromkeys(("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"), self.origin),
            "IDENTITY_ENDPOINT": f"{self.origin}/sign-in/entra",  # as App Service gives a managed identity
            "IDENTITY_HEADER": "stand-in-header",
        }

    def credentials(self, provider):
        """The commonest ones."""
        if provider == "bedrock":
            return {"AWS_REGION": "eu-west-1", "AWS_ACCESS_KEY_ID": AWS_ID, "AWS_SECRET_ACCESS_KEY": KEY}
        if provider == "google":
            return {"GOOGLE_API_KEY": KEY}
        if provider == "google-cloud":
            return {"GOOGLE_APPLICATION_CREDENTIALS": self.service_account()}
        return {"AZURE_OPENAI_ENDPOINT": self.origin, "AZURE_OPENAI_API_KEY": KEY}

    def service_account(self, project="from-the-file"):
        account = {
            "type": "service_account",
            "project_id": project,
            "client_email": "bot@example.com",
            "private_key": _pem(_private_key()),
            "token_uri": f"{self.origin}/sign-in/google",
        }
        (file := self.folder / "service-account.json").write_text(json.dumps(account))
        return str(file)

    async def start(self):
        app = web.Application(client_max_size=64 << 20)
        app.router.add_post("/", self._sign_in)
        app.router.add_route("*", "/sign-in/{service}", self._sign_in)
        app.router.add_post("/{path:.+}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        return self

    async def over_https(self):
        """Serves Bedrock under a certificate of its own too, and gives the variables that lead there."""
        key, name, now = _private_key(), x509.Name.from_rfc4514_string("CN=stand-in"), datetime.now(UTC)
        certificate = (
            x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
            .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
            .sign(key, hashes.SHA256())
        )
        file = self.folder / "stand-in.pem"
        file.write_text(certificate.public_bytes(serialization.Encoding.PEM).decode() + _pem(key))
        (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(file)
        await web.TCPSite(self._runner, "127.0.0.1", port := free_port(), ssl_context=context).start()
        return {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": f"https://127.0.0.1:{port}", "AWS_CA_BUNDLE": str(file)}

    async def _sign_in(self, http):
        self.sign_ins += 1
        status, life = self.sign_in_status, self.token_life_s
        if http.path == "/":
            return web.Response(text=_ROLE if status == 200 else _NO_ROLE, status=status)
        token = {"access_token": TOKEN, "expires_in": life, "expires_on": int(time.time()) + life}
        return web.json_response(token if status == 200 else {"error": "invalid_grant"}, status=status)

    async def _handle(self, http):
        api, path = next((api, found) for route, api in _ROUTES.items() if (found := re.fullmatch(route, http.path)))
        body = path.groupdict() | await http.json()
        request = api.parse(body, http.headers.copy(), http.transport.get_extra_info("peername"))
        self.count += 1
        self.requests.append(request)
        self.urls.append(http.rel_url)
        async with self._arrived:
            self._arrived.notify_all()
        if not await _is_authorized(http):
            answer = refuses("bad_key")
        elif fault := api.fault(request) or request.fault():
            answer = fails(400, fault)
        else:
            answer = await self._held(request)
        if answer.hang_up:
            http.transport.abort()
            return web.Response()
        if answer.body is not None:
            return web.json_response(answer.body, status=answer.status)
        if answer.status != 200:
            status, error, headers = api.failure(answer)
            return web.json_response(error, status=status, headers=headers | answer.headers)
        return web.json_response(api.reply(answer, body["model"], uuid.uuid4().hex[:16]))

    async def _held(self, request):
        self._handlers.add(task := asyncio.current_task())
        try:
            return await self._answer(request)
        except asyncio.CancelledError:
            self.hung_up.set()
            raise
        finally:
            self._handlers.discard(task)


async def _is_authorized(http):
    given = http.headers.get("authorization", "")
    if not (
        parts := re.fullmatch(r"AWS4-HMAC-SHA256 Credential=\w+/(\S+), SignedHeaders=(\S+), Signature=(\w+)", given)
    ):
        keys = http.headers.get("x-goog-api-key"), http.headers.get("api-key")
        return given in (f"Bearer {KEY}", f"Bearer {TOKEN}") or KEY in keys
    # Signature Version 4, worked out from the bytes that arrived.
    scope, names, signature = parts.groups()
    headers = "".join(f"{name}:{http.headers[name]}\n" for name in names.split(";"))
    canonical = ["POST", quote(http.raw_path), "", headers, names, hashlib.sha256(await http.read()).hexdigest()]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"AWS4{KEY}".encode()
    for step in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{http.headers['x-amz-date']}\n{scope}\n{digest}"):
        key = hmac.digest(key, step.encode(), "sha256")
    return key.hex() == signature


@cache
def _private_key():
    return rsa.generate_private_key(65537, 2048)


def _pem(key):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key.private_bytes(*form).decode()
