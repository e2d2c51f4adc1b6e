"""Every file of a thread is read, or named as unread."""

import json

import pytest
from yarl import URL

from adapters.sandbox import MEMBER
from adapters.slack.files import is_file_host
from adapters.slack.manifest import SAVE_THREAD
from tests.support.model import ModelServer
from tests.support.review import token
from tests.support.talk import ask

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
LOG = {"web.log": "ENOSPC on web-3"}


def sent(turn):
    return json.dumps(turn.requests[0].body, ensure_ascii=False)


@on_sqlite
@pytest.mark.parametrize("how", ["a person", "another bot", "an earlier turn"])
async def test_a_log_from_earlier_in_the_thread_is_read(slack, bot, how):
    await bot.start()
    if how == "an earlier turn":
        first = (await ask(bot, "look", files=LOG)).asked
    else:
        first = await slack.say("look", files=LOG, user=slack.add_user("U0CI", bot=True) if "bot" in how else MEMBER)

    assert sent(await ask(bot, "why?", thread=first)).count("ENOSPC on web-3") == 1


@on_sqlite
@pytest.mark.parametrize("model_is_there", [True, False])
async def test_saving_a_thread_reads_its_log_or_says_that_it_did_not(slack, model, bot, model_is_there):
    await bot.start({} if model_is_there else {"model": None})
    first = await slack.say("the disk filled up", files=LOG)

    await slack.shortcut(first, SAVE_THREAD)
    await bot.idle()

    assert ("ENOSPC" in str([each.body for each in model.requests])) == model_is_there
    assert ("Not read: web.log" in slack.ephemerals()[-1].text) != model_is_there


@on_sqlite
async def test_what_is_not_text_is_named_for_what_it_is_and_a_stray_byte_costs_nothing(slack, bot):
    await bot.start()
    files = {"plan.pdf": b"%PDF", "logs.zip": b"PK", "core": bytes(99), "app.log": b"caf\xe9 is down"}

    turn = await ask(bot, "why?", files=files)

    assert "café is down" in sent(turn) and slack.downloads == ["core", "app.log"]
    assert "plan.pdf (it is a PDF); logs.zip (it is an archive); core (it is not text)" in turn.text


@on_sqlite
async def test_a_log_is_read_in_the_encoding_that_its_program_wrote(slack, bot):
    await bot.start()
    logs = {
        "utf-16": "Dienst gestoppt: Größe überschritten\r\n" * 9000,
        "utf-16-le": "The service has stopped\r\n",
        "cp1252": "Échec de la connexion : délai dépassé\r\n",
        "cp1251": "Ошибка подключения к базе данных\r\n",
        "utf-8": "Очередь переполнена\n" * 9001,
        "ascii": "\x1b[31mERROR\x1b[0m no leader\n",
    }

    turn = await ask(bot, "why?", files={f"{name}.log": text.encode(name) for name, text in logs.items()})

    for text in logs.values():
        assert json.dumps(text.splitlines()[0], ensure_ascii=False).strip('"') in sent(turn)
    assert "Not read" not in turn.text


@on_sqlite
async def test_a_log_is_read_though_it_is_cut_in_a_letter_or_has_control_characters(slack, bot):
    await bot.start()
    logs = {"db.log": "connexion refusée\nré".encode()[:-1], "fix.log": b"35=5\x0158=Logout\x01", "empty.log": b""}

    turn = await ask(bot, "why?", files=logs)

    assert "connexion refusée" in sent(turn) and "58=Logout" in sent(turn)
    assert "Not read" not in turn.text


@on_sqlite
async def test_large_logs_are_cut_between_words_and_files_past_the_limit_are_named(bot):
    await bot.start()
    # Each is cut inside its token, at another place.
    logs = {f"{n}.log": "x " * (1975 + 2 * n) + f"{token()} " + "more " * 300_000 for n in range(11)}

    turn = await ask(bot, "why?", files=logs)

    assert "xoxb" not in sent(turn) and len(sent(turn)) < 50_000
    assert "only the first 4,000 characters of 0.log" in turn.text and "Not read: 10.log" in turn.text


@on_sqlite
async def test_a_download_follows_a_redirect_within_slack_and_no_other(slack, bot):
    await bot.start()
    slack.faults.redirect_downloads = True
    assert "ENOSPC" in sent(await ask(bot, "why?", files=LOG))

    async with ModelServer() as elsewhere:  # it would answer 405, which is told differently
        slack.faults.redirect_downloads = f"{elsewhere.base_url}/messages"
        assert "web.log (it is not kept in Slack)" in (await ask(bot, "why?", files=LOG)).text


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://files.slack.com/files-pri/T1-F1/a.log", True),
        ("https://files-origin.slack.com/files-pri/T1-F1/a.log", True),
        ("https://acme.enterprise.slack.com/files-pri/T1-F1/a.log", True),
        ("https://acme.slack.com/?redir=%2Ffiles-pri", False),
        ("http://files.slack.com/a.log", False),
        ("https://files.slack.com:8443/a.log", False),
        ("https://files.slack.com.example.com/a.log", False),
        ("https://files.slack.com@example.com/a.log", False),
        ("https://files-notslack.com/a.log", False),
    ],
)
def test_which_addresses_get_the_token(url, allowed):
    assert is_file_host(URL(url)) == allowed
