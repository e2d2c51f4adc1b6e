"""The right skill is found: for an alert, in a large library, and with no model."""

import re

import pytest

from adapters.sandbox import SUPPORT
from tests.support.bot import SCOPE
from tests.support.model import calls
from tests.support.paths import SHARED
from tests.support.talk import ask, reads

SRE_SKILLS = SHARED / "corpus/skills/bregman-arie--devops-sre-skills"


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


RUNBOOK = {"type": "button", "text": "Runbook", "url": "https://runbooks.example.com/storage/volume-filling-up/#steps"}
ALERTS = {
    "Alertmanager, by its name": (
        "kube-pod-crash-looping",
        {
            "attachments": [
                {
                    "color": "danger",
                    "title": "[FIRING:2] KubePodCrashLooping payments (critical)",
                    "title_link": "https://alertmanager.example.com/#/alerts?receiver=slack",
                    "text": "*Summary:* the service in the cluster is failing\n• *severity:* `critical`",
                }
            ]
        },
    ),
    "Alertmanager, by its runbook_url": (
        "volume-filling-up",
        {"attachments": [{"title": "[FIRING:1] PVC93 service cluster", "actions": [RUNBOOK]}]},
    ),
    "PagerDuty": (
        "replica-lag-high",
        {
            "blocks": [
                section(":red_circle: *<https://acme.pagerduty.com/incidents/Q1|#4821: ReplicaLagHigh on orders>*"),
                {"type": "context", "elements": [{"type": "mrkdwn", "text": "*Service:* cluster | *Urgency:* High"}]},
            ]
        },
    ),
}


@pytest.fixture
def database_url():
    """Nothing here depends on the database, so SQLite is enough."""


def stock(bot):
    for number in range(200):
        bot.put(f"app-{number:03}", "Page its owner.", f"What to do when service {number} in the cluster is failing.")
    bot.put("alert-runbooks", "Keep them short.", "Write the runbook for an alert.")
    bot.put("kube-pod-crash-looping", "Read the previous logs.", "A container exits again and again.")
    bot.put("volume-filling-up", "Grow the claim.", "Little room is left.")
    bot.put("replica-lag-high", "Pause the batch job.", "The standby is behind.")
    bot.put("zz-rotate-keys", "Turn them.", "Rotate the signing keys.")


async def test_the_skill_that_an_alert_names_comes_first_in_a_large_catalog(slack, bot):
    stock(bot)
    await bot.start({"skills": {"catalog_chars": 1500}})

    for name, alert in ALERTS.values():
        thread = await slack.say(bot_id="B0ALERTS", **alert)
        await slack.say("is the cluster failing again?", thread=thread)
        turn = await ask(bot, "why?", thread=thread)

        assert turn.catalog[0] == name
        assert any(title in turn.requests[0].last_user for title in ("[FIRING:", "#4821"))


async def test_with_no_model_an_alert_gets_its_runbook_and_a_later_question_its_own(slack, bot):
    stock(bot)
    await bot.start({"model": None})

    for name, alert in ALERTS.values():
        for question in ("", "why?", "is there a runbook for this alert?"):
            thread = await slack.say(bot_id="B0ALERTS", **alert)
            assert f"Read: {name} (" in (await ask(bot, question, thread=thread)).text
    assert "Read: zz-rotate-keys (" in (await ask(bot, "how do I rotate the signing keys?", thread=thread)).text
    assert "not sure" in (await ask(bot, "what is the capital of Peru?", thread=thread)).text


async def test_a_skill_that_the_catalog_leaves_out_is_still_reached(bot):
    stock(bot)
    await bot.start({"skills": {"catalog_chars": 1000}})

    plain = await ask(bot, "hello")
    lists = calls("skill_list", query="rotating a key") + calls("skill_list") + calls("skill_list", page=5)
    turn = await ask(bot, "hello", lists, reads("zz-rotate-keys"))

    assert 900 < len(re.search("<skill_matches>.*</skill_matches>", plain.requests[0].last_user, re.S)[0]) <= 1000
    assert "zz-rotate-keys" not in plain.catalog
    assert f"Not shown: {205 - len(plain.catalog)} more" in plain.requests[0].last_user
    assert "205" not in plain.text
    assert turn.results[0].splitlines()[1].startswith("- zz-rotate-keys:")
    assert "page 2" in turn.results[1]
    assert "zz-rotate-keys" in turn.results[2]
    assert "Turn them." in turn.results[3]


async def test_a_search_that_finds_nothing_in_a_large_library_counts_as_unanswered(bot):
    stock(bot)
    await bot.start({"skills": {"catalog_chars": 1000}})

    await ask(bot, "where is the zebra?", calls("skill_list", query="zebra"), "NO_SKILL")

    assert "where is the zebra?" in (await bot.cli("usage", "--json")).stdout


async def test_lookup_mode_admits_when_nothing_matches_and_reads_other_languages(bot):
    bot.put("disk-full", "Vacuum the journal.", "Free space on a full disk.")
    bot.put("zertifikat", "Neu ausstellen.", "Abgelaufenes Zertifikat erneuern.")
    bot.put("db-failover", "昇格する。", "データベースのフェイルオーバー手順")
    await bot.start({"model": None})

    assert "no skill here matches" in (await ask(bot, "what is for lunch today?")).text
    assert "no skills here yet" in (await ask(bot, "the disk is full", channel=SUPPORT)).text
    assert "Neu ausstellen." in (await ask(bot, "Das Zertifikat ist abgelaufen")).text
    assert "昇格する。" in (await ask(bot, "データベースをフェイルオーバーしたい")).text


async def test_a_long_skill_that_is_cut_inside_its_code_does_not_swallow_the_next(bot):
    bot.put("long", "```sh\n" + "echo again and again\n" * 600 + "```")
    bot.put("short", "Be brief.")
    await bot.start({"model": None})

    turn = await ask(bot, "$long $short")

    posted = "\n".join(block["text"] for post in turn.posts for block in post.blocks if block["type"] == "markdown")
    assert posted.partition("Be brief.")[0].count("```") % 2 == 0
    assert "Show long" in turn.buttons


@pytest.mark.skipif(not SRE_SKILLS.exists(), reason="the corpus is not beside the checkout")
async def test_a_real_teams_skills_are_imported_and_answer_on_call_questions(bot):
    await bot.start({"model": None})
    await ask(bot)
    await bot.cli("skills", "import", SRE_SKILLS, "--scope", SCOPE)

    for question, name in (("my pod is in CrashLoopBackOff", "crashloop"), ("the terraform state is locked", "lock")):
        assert name in (await ask(bot, question)).text.rpartition("Read: ")[2]
        assert "No skill read" in (await ask(bot, question, channel=SUPPORT)).text


async def test_a_description_that_is_the_first_paragraph_is_shown_once(bot):
    bot.put("disk-full", "# Disk full\n\nWhen the disk\nis full.\n\n1. Vacuum.", "When the disk is full.")
    await bot.start({"model": None})

    assert (await ask(bot, "$disk-full")).text.count("When the disk") == 1
