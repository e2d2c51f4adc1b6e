"""Each cloud's usual credentials, and what is said when they are missing or wrong."""

import asyncio
import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from app.model import ModelDownError, ModelSetupError
from tests.support.clouds import AWS_ID, KEY, NAMES, ROLE_ID, TOKEN
from tests.support.paths import ROOT

PROFILES = f"""
[profile plain]
region = eu-north-1
aws_access_key_id = {AWS_ID}
aws_secret_access_key = {KEY}

[profile role]
region = eu-north-1
role_arn = arn:aws:iam::123456789012:role/bot
source_profile = plain

[profile nowhere]
aws_access_key_id = {AWS_ID}
aws_secret_access_key = {KEY}
"""
KEYS = {"AWS_ACCESS_KEY_ID": AWS_ID, "AWS_SECRET_ACCESS_KEY": KEY}
ENTRA = {"AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential"}


@pytest.fixture(autouse=True)
def profiles(cloud):
    (file := Path(cloud.environment["AWS_CONFIG_FILE"])).write_text(PROFILES)
    return file


@pytest.mark.parametrize(
    ("variables", "signer", "session"),
    [
        (KEYS | {"AWS_REGION": "eu-west-1", "AWS_DEFAULT_REGION": "us-east-1"}, f"{AWS_ID} eu-west-1", None),
        (KEYS | {"AWS_DEFAULT_REGION": "us-east-1", "AWS_SESSION_TOKEN": TOKEN}, f"{AWS_ID} us-east-1", TOKEN),
        ({"AWS_PROFILE": "plain", "AWS_REGION": "", "AWS_BEARER_TOKEN_BEDROCK": ""}, f"{AWS_ID} eu-north-1", None),
        ({"AWS_PROFILE": "role"}, f"{ROLE_ID} eu-north-1", TOKEN),
    ],
)
async def test_bedrock_requests_are_signed_with_what_the_chain_finds(cloud, cloud_model, variables, signer, session):
    await cloud_model("bedrock", variables).check()

    headers = cloud.requests[0].headers
    key_id, _, region, service, _ = headers["authorization"].split()[1].removeprefix("Credential=").split("/")
    assert (f"{key_id} {region}", service, headers.get("x-amz-security-token")) == (signer, "bedrock", session)


async def test_a_bedrock_api_key_comes_before_the_chain_and_can_be_wrong(cloud, cloud_model):
    variables = await cloud.over_https() | {"AWS_PROFILE": "role"}

    await cloud_model("bedrock", variables | {"AWS_BEARER_TOKEN_BEDROCK": f"{KEY}\n"}).check()

    assert (cloud.requests[0].headers["authorization"], cloud.sign_ins) == (f"Bearer {KEY}", 0)
    with pytest.raises(ModelDownError, match="refused the API key; check AWS_BEARER_TOKEN_BEDROCK"):
        await cloud_model("bedrock", {"AWS_BEARER_TOKEN_BEDROCK": "wrong"}).check()


@pytest.mark.parametrize("variables", [{"GEMINI_API_KEY": KEY}, {"GOOGLE_API_KEY": KEY, "GEMINI_API_KEY": "older"}])
async def test_gemini_takes_its_key_from_either_variable(cloud, cloud_model, variables):
    await cloud_model("google", variables).check()
    assert cloud.requests[0].headers["x-goog-api-key"] == KEY


@pytest.mark.parametrize(
    ("variables", "where"),
    [
        ({"GOOGLE_API_KEY": "for-something-else"}, "from-the-file/locations/global"),
        ({"GOOGLE_CLOUD_PROJECT": "ours", "GOOGLE_CLOUD_LOCATION": "europe-west4"}, "ours/locations/europe-west4"),
    ],
)
async def test_vertex_keeps_a_token_for_its_project_and_location(cloud, cloud_model, variables, where):
    model = cloud_model("google-cloud", cloud.credentials("google-cloud") | variables)
    for _ in range(2):
        await model.check()

    assert f"/projects/{where}/" in cloud.urls[1].path
    assert (cloud.requests[1].headers["authorization"], cloud.sign_ins) == (f"Bearer {TOKEN}", 1)
    assert "x-goog-api-key" not in cloud.requests[1].headers


DATED = "/openai/deployments/prod-chat/chat/completions?api-version=2024-10-21"
V1 = "/openai/v1/chat/completions"


@pytest.mark.parametrize(
    ("path", "variables", "url", "header"),
    [
        ("/", {"AZURE_OPENAI_API_KEY": KEY}, V1, ("authorization", f"Bearer {KEY}")),
        ("/openai/v1/", {"AZURE_OPENAI_API_KEY": KEY, "OPENAI_API_VERSION": "2024-10-21"}, V1, None),
        ("", {"AZURE_OPENAI_API_KEY": KEY, "OPENAI_API_VERSION": "2024-10-21"}, DATED, ("api-key", KEY)),
        ("", {"AZURE_OPENAI_AD_TOKEN": TOKEN, "AZURE_OPENAI_API_VERSION": "2024-10-21"}, DATED, None),
        ("", ENTRA, V1, ("authorization", f"Bearer {TOKEN}")),
        ("", ENTRA | {"OPENAI_API_VERSION": "2024-10-21"}, DATED, ("authorization", f"Bearer {TOKEN}")),
    ],
)
async def test_azure_takes_a_key_or_entra_id_with_or_without_a_version(
    cloud, cloud_model, path, variables, url, header
):
    await cloud_model(
        "azure", variables | {"AZURE_OPENAI_ENDPOINT": cloud.origin + path, "OPENAI_API_KEY": "other"}
    ).check()

    assert str(cloud.urls[0]) == url
    assert not header or cloud.requests[0].headers[header[0]] == header[1]


@pytest.mark.parametrize(
    ("provider", "variables", "named"),
    [
        ("bedrock", {"AWS_PROFILE": "role"}, "AWS_PROFILE"),
        ("google-cloud", None, "GOOGLE_APPLICATION_CREDENTIALS"),
        ("azure", ENTRA, "AZURE_CLIENT_SECRET"),
    ],
)
async def test_a_refused_sign_in_names_its_variables_and_is_tried_again_next_turn(
    cloud, cloud_model, provider, variables, named
):
    # The stand-in answers on this event loop, so a sign-in that blocked the loop would never end.
    model = cloud_model(provider, variables and variables | {"AZURE_OPENAI_ENDPOINT": cloud.origin})
    cloud.sign_in_status = 400
    with pytest.raises(ModelDownError, match=f"gave no credentials; check .*{named}"):
        await model.check()
    assert (cloud.sign_ins, cloud.count) == (1, 0)

    cloud.sign_in_status = 200

    assert (await model.check())[0].text == "OK"


async def test_a_token_that_has_run_out_is_replaced(cloud, cloud_model):
    cloud.token_life_s = 1  # less than the margin that the SDKs keep
    for model in (cloud_model("google-cloud"), cloud_model("azure", ENTRA | {"AZURE_OPENAI_ENDPOINT": cloud.origin})):
        await model.check()
        before = cloud.sign_ins
        await model.check()
        assert cloud.sign_ins > before


async def test_aws_credentials_that_come_or_change_after_the_start_are_found(cloud, cloud_model, profiles):
    model = cloud_model("bedrock", {"AWS_REGION": "eu-west-1"})
    with pytest.raises(ModelDownError, match=r"gave no credentials; check AWS_PROFILE, or AWS_ACCESS_KEY_ID"):
        await model.check()

    default = PROFILES.replace("[profile plain]", "[default]")
    profiles.write_text(default.replace(KEY, "expired"))
    with pytest.raises(ModelDownError, match="refused the credentials"):
        await model.check()

    profiles.write_text(default)

    assert (await model.check())[0].text == "OK"


async def test_a_credential_helper_that_hangs_holds_up_neither_the_start_nor_a_turns_deadline(
    cloud, cloud_model, profiles, tmp_path
):
    os.mkfifo(pipe := tmp_path / "pipe")
    profiles.write_text(f"[default]\nregion = eu-west-1\ncredential_process = head -n1 {shlex.quote(str(pipe))}")
    model = cloud_model("bedrock", {}, timeout_s=0.1)
    with open(pipe, "r+b", buffering=0) as helper:
        client = await model.warm()
        with pytest.raises(ModelDownError, match="within"):
            await model.check()

        helper.write(json.dumps({"Version": 1, "AccessKeyId": AWS_ID, "SecretAccessKey": KEY}).encode() + b"\n")

        assert (await client.ask("", [], [], may_call=False))[0].text == "OK"


@pytest.mark.parametrize(
    ("provider", "variables", "named"),
    [
        ("bedrock", {"AWS_PROFILE": "absent"}, "no such profile; check AWS_PROFILE"),
        ("bedrock", {"AWS_PROFILE": "nowhere"}, "set AWS_REGION"),
        ("bedrock", {"AWS_PROFILE": "plain", "AWS_REGION": "Europe (Ireland)"}, "set AWS_REGION"),
        ("bedrock", {"AWS_REGION": "eu-west-1", **KEYS, "AWS_SECRET_ACCESS_KEY": "wrong"}, "AWS_SECRET_ACCESS_KEY"),
        ("bedrock", {"AWS_REGION": "eu-west-1", "AWS_BEARER_TOKEN_BEDROCK": KEY}, "only over HTTPS"),
        ("google", {"GEMINI_API_KEY": "wrong"}, "GEMINI_API_KEY"),
        ("google-cloud", {"GOOGLE_APPLICATION_CREDENTIALS": __file__}, "GOOGLE_APPLICATION_CREDENTIALS"),
    ],
)
async def test_a_wrong_variable_is_named(cloud_model, provider, variables, named):
    with pytest.raises(ModelDownError, match=named):
        await cloud_model(provider, variables).check()


async def test_no_google_credentials_at_all_name_the_ways_to_get_some(cloud, cloud_model):
    with pytest.raises(ModelDownError, match=r"GOOGLE_APPLICATION_CREDENTIALS \(or `gcloud auth"):
        await cloud_model("google-cloud", {}).check()


async def test_google_credentials_without_a_project_ask_for_one(cloud, cloud_model):
    with pytest.raises(ModelDownError, match="set GOOGLE_CLOUD_PROJECT"):
        await cloud_model("google-cloud", {"GOOGLE_APPLICATION_CREDENTIALS": cloud.service_account(None)}).check()


@pytest.mark.parametrize(
    ("provider", "variables", "said"),
    [
        ("bedrock", KEYS, "AWS_REGION is not set"),
        ("bedrock", {"AWS_REGION": "eu-west-1", "AWS_ACCESS_KEY_ID": AWS_ID}, "AWS_SECRET_ACCESS_KEY is not set"),
        ("google", {"GOOGLE_API_KEY": " "}, "GOOGLE_API_KEY is not set, nor is GEMINI_API_KEY"),
        ("google", {"GEMINI_API_KEY": "“key”"}, "GEMINI_API_KEY holds a character"),
        ("google-cloud", {"GOOGLE_APPLICATION_CREDENTIALS": "{}"}, "GOOGLE_APPLICATION_CREDENTIALS names no file"),
        ("azure", {"AZURE_OPENAI_API_KEY": KEY}, "AZURE_OPENAI_ENDPOINT is not set"),
        ("azure", {"AZURE_OPENAI_ENDPOINT": "ours"}, "AZURE_OPENAI_ENDPOINT is not a resource's address"),
        ("azure", {"AZURE_OPENAI_ENDPOINT": "http://127.0.0.1"}, "AZURE_OPENAI_API_KEY is not set"),
    ],
)
async def test_what_is_plainly_missing_stops_the_start(cloud_model, profiles, provider, variables, said):
    profiles.unlink()
    with pytest.raises(ModelSetupError, match=said):
        cloud_model(provider, variables)


FIRST_TURN = """
import asyncio, sys, threading
from app.model.model import Model

on_the_loop = []

class Watch:
    def find_spec(name, *_):
        if threading.current_thread() is threading.main_thread():
            on_the_loop.append(name)

async def main():
    models = [Model(name, base_url=None, timeout_s=60) for name in sys.argv[1:]]
    print(sorted({"pydantic_ai", "botocore", "google.genai"} & set(sys.modules)))
    sys.meta_path.insert(0, Watch)
    for model in models:
        await model.check()
        await model.close()
    print([name for name in on_the_loop if name.split(".")[0] not in sys.stdlib_module_names])

asyncio.run(main())
"""


@pytest.mark.slow
async def test_no_library_is_imported_on_the_event_loop(cloud):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", FIRST_TURN, NAMES["google-cloud"], NAMES["bedrock"]),
        env=os.environ | cloud.credentials("google-cloud") | cloud.credentials("bedrock"),
        cwd=ROOT,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    said = (await process.communicate())[0].decode()
    assert said.splitlines() == ["[]", "[]"], said
