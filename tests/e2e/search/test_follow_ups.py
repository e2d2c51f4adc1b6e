"""With no model, a thread keeps its runbook. The skills are the sandbox's own."""

import shutil
from pathlib import Path

import pytest

from adapters.cli import dev
from adapters.sandbox import APPROVER, MEMBER, MEMBER2
from tests.e2e.search.test_answers import reply
from tests.support.bot import SCOPE
from tests.support.model import fails, says
from tests.support.search import indexed
from tests.support.talk import Exchange, ask, reads

DISK, DATABASE = "the disk on web-3 is almost full", "the primary database is unreachable"
FAILOVER = ("pg_isready", "Fence it", "pg_promote", "db.internal")


@pytest.fixture
def stocked(bot):
    shutil.copytree(Path(dev.__file__).with_name("skills") / "oncall", bot.data / "skills" / SCOPE, dirs_exist_ok=True)
    return bot


def steps_in(text):
    return [number for number, mark in enumerate(FAILOVER, 1) if mark in text]


class TestByWordsAndByMeaning:
    @pytest.fixture
    def database_url(self):
        """Nothing here depends on the database, so SQLite is enough."""

    async def test_a_runbook_that_is_only_spoken_of_comes_on_a_button(self, slack, lookup):
        first = await ask(lookup, DISK)

        aside = await reply(lookup, first, "what if postgres is the cause?")
        assert "Read: disk-full (" in aside.text and "db-failover" in aside.buttons
        third = await reply(lookup, first, "what is step 3?")
        assert "Grow that volume" in third.text and "journalctl" not in third.text and not steps_in(third.text)

        await slack.click(aside.posts[0], "db-failover", user=MEMBER)
        await lookup.idle()
        assert steps_in((await reply(lookup, first, "step 3?")).text) == [3]

    async def test_a_follow_up_gets_its_part_or_else_the_runbook(self, lookup):
        first = await ask(lookup, DISK)

        table = (await reply(lookup, first, "it is at 95%, what now?")).text
        assert "Over 90%" in table and "journalctl" not in table
        for text in ("which command do I run?", "do I need approval?", "それから？", "step 7?"):
            turn = await reply(lookup, first, text)
            assert "du -xh" in turn.text and "Read: disk-full (" in turn.text, text
        assert "cannot tell which step" in turn.text

    async def test_the_runbook_comes_again_for_whoever_asks_for_it(self, lookup):
        first = await ask(lookup, DISK)

        for again in (
            await reply(lookup, first, "show me the whole runbook again"),
            await reply(lookup, first, "Show the full page"),
            await ask(lookup, "show me the whole runbook again", thread=first.asked),
            await ask(lookup, "das ganze Runbook bitte", thread=first.asked),
        ):
            assert all(each in again.text for each in ("du -xh", "journalctl", "Grow that volume", "Over 90%"))
            assert "not sure" not in again.text

    async def test_a_question_that_only_wonders_about_another_runbook_gets_its_button(self, lookup):
        first = await ask(lookup, DISK)

        for text in ("should I restart the service?", "do the workers need a restart?"):
            turn = await reply(lookup, first, text)
            assert "Read: disk-full (" in turn.text and turn.buttons[:2] == ["restart-service", "Show"], text
            assert "du -xh" not in turn.text

    async def test_a_step_that_may_be_done_comes_with_those_after_it(self, lookup):
        first = await ask(lookup, DATABASE)

        for text, named, later in (
            ("I promoted the standby, what now?", [3], [4]),
            ("I did steps 1 and 2, what next?", [1, 2], [3, 4]),
            ("I promoted the standby but checkout pods still throw connection errors, why?", [3], [4]),
            ("did step 2", [2], [3, 4]),
            ("what do I do after I did step 2?", [2], [3, 4]),
            ("did step 1, 2 and 3, now what?", [1, 2, 3], [4]),
            ("after step 1 I fenced it, and now?", [1, 2], [3, 4]),
            ("confirmed from two hosts and fenced, what now?", [1, 2], [3, 4]),
            ("what is after step 2?", [3], [4]),
            ("steps 1-3?", [1, 2, 3], []),
            ("step 4 is done, now what?", [4], []),
        ):
            answer = (await reply(lookup, first, text)).text
            before, _, after = answer.partition("After step")
            assert (steps_in(before), steps_in(after)) == (named, later), text
            assert "next" not in answer
        assert "ends here" in answer

    async def test_a_plain_request_takes_the_thread_over(self, lookup):
        first = await ask(lookup, DISK)

        for text, name in (
            ("now the database is down, how do I fail it over?", "db-failover"),
            ("which host first?", "db-failover"),
            ("thanks, now the worker is stuck", "restart-service"),
            ("DiskSpaceLow again, what do I do?", "disk-full"),
            ("thanks, disk is full again", "disk-full"),
            ("and deploy-check?", "deploy-check"),
            ("how do I promote the standby?", "db-failover"),
            ("show me the restart steps for a service", "restart-service"),
        ):
            assert f"Read: {name} (" in (await reply(lookup, first, text)).text, text

    async def test_a_remark_gets_silence_unless_it_calls_the_bot(self, slack, lookup):
        slack.add_user("U0RAVI")
        slack.add_user("U0PRIYA")
        first = await ask(lookup, DISK)
        await reply(lookup, first, "ack", user="U0RAVI")

        for text in (
            "thanks!",
            "danke, hat geklappt",
            "disk is at 60% now",
            "I'll restart it later",
            "see https://grafana.example.com/d/1?from=now and `echo $?`",
            f"can you take over, <@{MEMBER2}>?",
            "ravi: how full is it now?",
            "thanks for the runbook",
            "Priya, can you grow the volume?",
            "Priya can you take over?",
            "can you take over, priya?",
        ):
            assert not (await reply(lookup, first, text)).posts, text
        for text in ("Great, what now?", "should I page Priya?"):
            assert (await reply(lookup, first, text)).posts, text
        called = await ask(lookup, "thanks, that worked", thread=first.asked)
        assert "Show" in called.buttons and "du -xh" not in called.text

    async def test_a_near_miss_is_not_sure(self, lookup):
        for text, name in (
            ("how do I back up the database?", "db-failover"),
            ("how do I back up postgres?", "db-failover"),
            ("how do I restart my laptop?", "restart-service"),
            ("how do I deploy to staging?", "deploy-check"),
        ):
            turn = await ask(lookup, text)
            assert "not sure" in turn.text and "Read: " not in turn.text and turn.buttons[0] == name, text
        assert "Read: restart-service (" in (await ask(lookup, "how do I restart the api?")).text


async def test_the_search_model_tells_a_question_without_its_mark_and_a_plain_request(stocked, by_meaning):
    await stocked.start({"model": None, **by_meaning})
    await indexed(stocked)
    first = await ask(stocked, DISK)

    assert "Grow that volume" in (await reply(stocked, first, "how do i grow the volume")).text
    assert not (await reply(stocked, first, "i will grow the volume")).posts
    assert "Read: restart-service (" in (await reply(stocked, first, "how do I restart the worker?")).text
    assert "Read: " not in (await ask(stocked, "how do I shut down the database?")).text


async def test_a_done_step_is_not_next_in_two_lists_or_among_headings(bot):
    filler = "Some history of the cluster fills this paragraph. " * 80
    bot.put("node", "## Reboot\n\n1. Drain it.\n2. Reboot it.\n3. Uncordon it.\n\n## Verify\n\n1. List pods.\n2. Look.")
    headed = (
        "### Step 1: Stop chef\n\nchef-stop\n\n### Step 2: Drain the replica\n\ndrain-it\n\n### Step 3: Remove the VM"
    )
    bot.put("shrink", f"## Overview\n\n{filler}\n\n## Execution\n\n{headed}\n\ntf-apply")
    await bot.start({"model": None})

    node = await ask(bot, "$node")
    later = (await reply(bot, node, "rebooted it, what next?")).text.partition("After step")[2]
    assert "Uncordon" in later and "Reboot it" not in later
    assert "ends here. The page goes on with: Verify" in (await reply(bot, node, "did step 3, next?")).text
    assert "cannot tell which step" in (await reply(bot, node, "I did step 2, what now?")).text

    shrink = await ask(bot, "$shrink")
    done, _, later = (await reply(bot, shrink, "drained the replica, now what?")).text.partition("After step 2")
    assert "drain-it" in done and "chef-stop" not in done and "tf-apply" in later


async def test_a_long_runbook_is_not_posted_again_where_nothing_fits(bot):
    bot.put("tidy", "Some history of the cluster fills this paragraph. " * 30)
    await bot.start({"model": None})

    turn = await reply(bot, await ask(bot, "$tidy"), "do I need approval?")

    assert "not sure" in turn.text and "Read: tidy (" in turn.text and "Show" in turn.buttons
    assert "Some history" not in turn.text


async def test_a_thread_keeps_its_runbook_through_a_rename(slack, stocked):
    await stocked.start({"model": None})
    first = await ask(stocked, DATABASE)
    await slack.slash("rename db-failover promote", user=APPROVER)
    await slack.wait_for(lambda: stocked.path("promote").exists())
    await stocked.idle()

    turn = await reply(stocked, first, "what was step 2?")

    assert steps_in(turn.text) == [2] and "Read: promote (" in turn.text


async def test_in_a_dms_main_box_a_step_is_of_that_dms_last_answer(slack, bot):
    for name in ("disk-full", "db-failover"):
        shutil.copytree(Path(dev.__file__).with_name("skills") / "oncall" / name, bot.folder / "agent/skills" / name)
    await bot.start({"model": None})

    async def direct(text, user=MEMBER):
        said = await slack.say(text, channel=slack.dm(user), user=user)
        await bot.idle()
        return Exchange(said, slack.answers(said), []).text

    await direct(DISK)
    await direct(DATABASE)

    assert steps_in(await direct("what was step 2?")) == [2]
    assert steps_in(await direct("show me the whole runbook again")) == [1, 2, 3, 4]
    assert "Read: disk-full (" in await direct("show me the disk full runbook")
    assert "Read: " not in await direct("what was step 2?", MEMBER2)
    assert "Read: " not in await direct("who is bringing cake?")


async def test_an_unknown_name_is_said_to_be_unknown(stocked):
    await stocked.start({"model": None})

    for text in ("$disk-ful", "the disk is full, see $disk-ful"):
        turn = await ask(stocked, text)
        assert "no skill named disk-ful." in turn.text and "Read: " not in turn.text
        assert turn.buttons[0] == "disk-full"
    both = await ask(stocked, "$db-failover $cake-day")
    assert "no skill named cake-day" in both.text and steps_in(both.text) == [1, 2, 3, 4]
    for text in ("$HOME is on a disk that is full", "$5 says the disk is full", "the disk under $dir is full"):
        assert "no skill named" not in (await ask(stocked, text)).text


async def test_the_model_is_told_of_an_unknown_name(stocked):
    await stocked.start()

    assert "no skill named disk-ful. Nearest: disk-full" in (await ask(stocked, "$disk-ful")).requests[0].text


async def test_while_the_model_is_down_thanks_get_silence_and_a_question_its_step(stocked):
    await stocked.start()
    first = await ask(stocked, DATABASE, reads("db-failover"), says("Fail over."))

    assert not (await reply(stocked, first, "thanks, that helps", fails(400))).posts
    assert steps_in((await reply(stocked, first, "what was step 2?", fails(400))).text) == [2]
