"""A skill is found by its title, whether its name was made with the title's dots or without."""

from contextlib import closing

import pytest

from skills_store.imports.uploads import from_upload
from skills_store.markdown.links import Pages
from tests.support.installation import OPS, Installation

TLS = "TLS 1.3 rotation.md"


@pytest.fixture
def bot(tmp_path):
    with closing(Installation(tmp_path, None)) as made:
        yield made


@pytest.mark.parametrize("name", ["tls-1.3-rotation", "tls-1-3-rotation"])
def test_a_link_an_alert_and_an_upload_find_either_spelling(bot, name):
    bot.save(name)
    bot.save("disk-full")
    alert = "[FIRING:1] CertExpiring runbook: https://wiki.example/ops/TLS%201.3%20rotation.md"

    assert Pages([]).resolve_all("See [[TLS 1.3 rotation]].", "other", {name}) == {"TLS 1.3 rotation": name}
    assert [each["name"] for each in bot.json("skills", "search", alert, "--scope", OPS) if each["confident"]] == [name]
    assert from_upload(TLS, b"Rotate it.", {name})[0] == name
