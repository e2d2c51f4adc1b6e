"""Pictures on each provider's wire, through its own SDK."""

import pytest

from app.model.model import Model
from app.model.transcript import Picture, TextMessage, ToolResult, ToolSpec
from tests.support.clouds import NAMES
from tests.support.model import ModelServer, calls, says
from tests.support.pictures import plain
from tests.support.review import token

READ = ToolSpec("skill_read", "Read a skill.", {"type": "object", "properties": {}})
SENT = [("image/png", plain() + bytes(range(256)) * 400), ("image/jpeg", plain(kind="JPEG"))]
ASKED = [
    TextMessage("user", f"Why? {token()}"),
    TextMessage("user", f"The picture {token()}.png", tuple(Picture(*each) for each in SENT)),
    TextMessage("user", f"And {token()}"),
]


async def check(server, model):
    server.script(calls("skill_read"), says("It is full.", tokens=(300, 5)))

    first = await model.reply("Stable.", ASKED, [READ])
    last = await model.reply("Stable.", [*ASKED, first, ToolResult(first.calls[0].id, READ.name, "Text")], [READ])

    assert (last.text, last.read_in_part) == ("It is full.", False)
    for request in server.requests:
        assert request.pictures == SENT
        assert request.last_user == "Why? [redacted]\n\nThe picture [redacted].png\n\nAnd [redacted]"


@pytest.mark.parametrize("provider", NAMES)
async def test_a_cloud_gets_the_pictures_whole_and_the_words_beside_them_masked(cloud, cloud_model, provider):
    await check(cloud, cloud_model(provider))


@pytest.mark.parametrize("name", ["llava", "openai:gpt-6.1-sol", "anthropic:claude-sonnet-4-6"])
async def test_so_does_a_hosted_or_local_model(monkeypatch, name):
    async with ModelServer() as server:
        for provider, url in (("ANTHROPIC", server.origin), ("OPENAI", server.base_url)):
            monkeypatch.setenv(f"{provider}_BASE_URL", url)
            monkeypatch.setenv(f"{provider}_API_KEY", "marmalade-on-toast")
        model = Model(name, base_url=None if ":" in name else server.base_url, timeout_s=20)
        await check(server, model)
        await model.close()
