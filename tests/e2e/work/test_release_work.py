"""Work and checkpoints in the shapes that the first release stored, where today's differ."""

import json
from base64 import urlsafe_b64encode

import pytest

from adapters.sandbox import APPROVER, MEMBER, ONCALL
from state.db import tables
from state.records import inbox, revisions
from tests.support.bot import SCOPE, skill_text
from tests.support.model import says
from tests.support.review import BODY, ask, page, patch, press, records, said, story, write

ALWAYS = {"skills": {"confirm": "always"}}
NO_PROGRESS = {
    "untrusted": False,
    "attached": "",
    "steps": [],
    "read": {},
    "holds": [],
    "seen": {},
    "drafts": {},
    "warnings": {},
    "refusals": {},
    "notes": {},
    "outputs": [],
    "held": None,
    "input_tokens": 0,
    "output_tokens": 0,
    "answer": None,
    "outcome": "answered",
}


def message(first, *, save_thread=False):
    where = {"channel": ONCALL, "ts": first.ts, "thread": first.ts, "author": APPROVER, "text": "", "addressed": True}
    flags = {"bot_ids": [], "foreign": False, "shared": False, "answers_us": False, "files": []}
    return where | flags | {"save_thread": save_thread, "kind": "message"}


def store(bot, thread, work, **progress):
    with records(bot) as connection:
        inbox.store(connection, "old", ONCALL, thread, json.dumps(work), work.get("author"))
        if progress:
            checkpoint = json.dumps({"message": work, "asked": "old"} | NO_PROGRESS | progress)
            old = tables.inbox.update().where(tables.inbox.c.key == "old")
            connection.execute(old.values(checkpoint=checkpoint, crashes=1))


def step(name, arguments, text=""):
    call = {"id": "call_1", "name": name, "arguments": json.dumps(arguments)}
    reply = {"text": text, "calls": [call], "input_tokens": 0, "output_tokens": 0, "cut_short": False, "replay": None}
    return {"reply": reply, "results": [], "told": bool(text)}


@pytest.fixture
async def first(slack):
    """A thread's first message, from before the bot was started."""
    return await slack.say("The disk of db1 was full, and vacuuming the journal mended it.", user=MEMBER)


@pytest.mark.parametrize("progress", [{}, {"attached": ""}], ids=["queued", "begun"])
async def test_the_shortcut_still_drafts_its_thread_for_review(slack, model, bot, first, progress):
    store(bot, first.ts, message(first, save_thread=True), **progress)
    model.script(write("disk-full"), says("Drafted."))

    await bot.start()

    await bot.idle()
    view = await page(slack, slack.ephemerals(APPROVER)[-1], "Open the draft", APPROVER)
    assert view.values["Name"] == "disk-full" and bot.read("disk-full") is None
    assert "vacuuming the journal" in model.requests[0].last_user


async def test_a_finished_answer_is_posted_with_its_draft_warning_and_refusal(slack, model, bot, first):
    text = skill_text("notes", "Größe prüfen???>>>")  # whose Base64 differs between the two alphabets
    draft = {"scope": SCOPE, "name": "notes", "before": None, "after": urlsafe_b64encode(text.encode()).decode()}
    draft |= {"warnings": [], "reasons": ["To keep"], "restores": False, "shown_to": "thread"}
    tried = {"drafts": {"notes": draft}, "warnings": {"pager": ["It is long."]}, "refusals": {"notes": "No such text."}}
    store(bot, first.ts, message(first), answer="Here it is.", **tried)

    await bot.start()

    answer = await slack.answer(first, "Here it is.")
    assert "pager: It is long." in answer.text and "Not changed: notes. No such text." in answer.text
    await press(bot, await slack.answer(first, "To keep", button="Approve"), "Approve")
    assert (bot.read("notes"), model.count) == (text, 0)


async def test_a_turn_that_had_ended_at_a_call_gets_its_card_and_goes_on_after_it(slack, model, bot, first):
    ended = {"answer": "I will make it.", "outcome": "held", "held": "mkdir made"}
    store(bot, first.ts, message(first), steps=[step("make", {}, "I will make it.")], **ended)
    model.script(says("It is made."))
    tools = {"commands": {"make": {"description": "Make", "argv": ["mkdir", "made"]}}}

    await bot.start({"tools": tools, "channels": {ONCALL: {"tools": ["make"]}}})

    await press(bot, await slack.answer(first, "mkdir made", button="Approve"), "Approve")
    await slack.answer(first, "It is made.")
    assert (bot.folder / "made").is_dir() and said(slack, first).count("I will make it.") == 1


@pytest.mark.parametrize(("kind", "applied"), [("revert", True), ("delete", False)])
async def test_a_queued_click_is_trusted_further_than_a_queued_command(slack, bot, kind, applied):
    bot.put("disk-full", BODY)
    await bot.start()
    await ask(bot, patch(), user=APPROVER)
    await bot.stop()
    with records(bot) as connection:
        last = revisions.history(connection, SCOPE, "disk-full")[-1]
    change = {"revert": {"revision": last.id, "undo": True}, "delete": {"name": "disk-full"}}[kind] | {"kind": kind}
    asked = {"user": APPROVER, "place": {"channel": ONCALL, "thread": None}, "reason": None, "from_view": False}
    store(bot, "requests", asked | {"change": change, "kind": "request"})

    await bot.start(ALWAYS)
    await bot.idle()

    assert len(story(bot)) == 2 + applied
    assert any("Approve" in each.buttons for each in slack.messages(ONCALL)) is not applied
