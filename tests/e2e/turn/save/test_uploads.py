"""A Markdown or text file becomes a skill, with the same checks as any change."""

import re

import pytest

from adapters.sandbox import APPROVER, MEMBER, ONCALL
from tests.support.bot import skill_text
from tests.support.review import BODY, ask, press, said, story, token

RUNBOOK = "# Disk full\n\nFree space on a full disk.\n\n1. Vacuum the café's journal.\n"
OUTRIGHT = {"model": None, "skills": {"confirm": "never"}}


async def upload(bot, files, text="", user=APPROVER):
    asked = await bot.slack.mention(text, user=user, files=files)
    await bot.idle()
    return asked


@pytest.mark.parametrize("user", [MEMBER, APPROVER])
async def test_an_upload_needs_a_click_even_from_an_approver_and_no_model(slack, model, bot, user):
    await bot.start()

    asked = await upload(bot, {"Disk Full.md": RUNBOOK}, "save this", user)
    card = await slack.answer(asked, "+1. Vacuum the café's journal.", button="Approve")
    assert bot.read("disk-full") is None
    await press(bot, card, "Approve")

    assert bot.read("disk-full").endswith(RUNBOOK) and story(bot) == [("create", user, APPROVER)]
    assert not model.requests


async def test_a_skill_file_replaces_the_skill_byte_for_byte_and_only_once(slack, bot):
    before = bot.put("disk-full", BODY).read_text()
    newer = "\ufeff" + skill_text("disk-full", "Newer.").replace("\n", "\r\n")
    await bot.start(OUTRIGHT)

    first = await upload(bot, {"SKILL.md": newer})
    assert bot.read("disk-full") == newer
    assert "already reads that way" in said(slack, await upload(bot, {"SKILL.md": newer}))
    await press(bot, await slack.answer(first, button="Undo"), "Undo")

    assert bot.read("disk-full") == before


async def test_a_copy_with_other_line_endings_is_no_change(slack, bot):
    text = bot.put("disk-full", BODY).read_text()
    await bot.start(OUTRIGHT)

    asked = await upload(bot, {"SKILL.md": "\ufeff" + text.replace("\n", "\r\n")})

    assert "already reads that way" in said(slack, asked) and bot.read("disk-full") == text


async def test_plain_wording_saves_the_file_under_the_name_that_it_gives_or_else_the_files_own(slack, bot):
    bot.put("space", BODY)
    await bot.start(OUTRIGHT)
    names = {
        "no-space": ["save this as no-space", "Save this as no-space.", "SAVE THIS as “no-space”"],
        "space": ["*save this* as `space`!", "save this as $space", "_save this as Space_"],
        "notes": ["Save this :pray:", "save this as a skill", "`save this`."],
    }

    for name, texts in names.items():
        for text in texts:
            await upload(bot, {"notes.txt": f"{RUNBOOK}\n{text}"}, text)
            assert text in bot.read(name), text

    assert {path.parent.name for path in bot.data.rglob("SKILL.md")} == set(names)


async def test_any_other_wording_saves_nothing_and_is_answered_with_how_to_save(slack, bot):
    before = bot.put("disk-full", BODY).read_text()
    await bot.start(OUTRIGHT)

    for text in [
        "do not save this",
        "don't, please, save this",
        "save this, but not yet",
        "keep going",
        "update tomorrow",
        "add this to disk-full",
        "update disk-full with this",
        "add this to the runbook",
        "add this as disk-full",
        "can you add this?",
        "save this to the runbook",
        "save this as well",
        "save this as is",
        "save this as soon as it is reviewed",
        "replace step 2 with this",
        "replace it",
        "here is ours",
        "now " * 45 + "what",
        "the disk is full, log attached",
    ]:
        told = said(slack, await upload(bot, {"disk-full.txt": "ENOSPC"}, text))
        assert "No file was saved" in told and "save this as NAME" in told, text

    assert "Vacuum the journal." in told
    assert [path.read_text() for path in bot.data.rglob("SKILL.md")] == [before]


async def test_a_bad_file_is_refused_with_its_cause_and_costs_the_others_nothing(slack, bot):
    await bot.start(OUTRIGHT)
    bad = {
        "photo.png": (b"\x89PNG\r\n\x1a\n" + bytes(2_000_000), "Only a Markdown"),
        "binary.md": (bytes(range(256)), "text"),
        "huge.md": ("x" * 2_000_000, "the limit is"),
        "long.md": ("word " * 30_000, "skills.max_chars"),
        "empty.md": ("", "empty"),
        "leak.md": (f"Use {token()}", "ine "),
        "latin.md": (RUNBOOK.encode("cp1252"), "UTF-8"),
    }

    for name, (content, why) in bad.items():
        told = said(slack, await upload(bot, {name: content}, "save this"))
        assert "Nothing was saved" in told and why in told and token() not in told, name
    told = said(
        slack,
        await upload(bot, {name: content for name, (content, _) in bad.items()} | {"good.md": RUNBOOK}, "save this"),
    )

    assert "1 of 8" in told and bot.read("good")
    assert all(name.partition(".")[0] in told for name in bad)


async def test_too_many_files_or_two_of_one_name_are_refused(slack, bot):
    await bot.start(OUTRIGHT)

    assert "10 files at a time" in said(slack, await upload(bot, {f"s{n}.md": RUNBOOK for n in range(11)}))
    assert "already named notes" in said(slack, await upload(bot, {"notes.md": RUNBOOK, "notes.txt": "Other."}))
    assert "Vacuum" in bot.read("notes")


async def test_a_file_that_slack_will_not_hand_over_is_reported(slack, bot):
    await bot.start(OUTRIGHT)
    slack.faults.fail("download", 403)

    assert "files:read" in said(slack, await upload(bot, {"notes.md": RUNBOOK}))


async def test_an_upload_works_in_a_channel_shared_with_another_organisation(slack, bot):
    slack.share(ONCALL)
    await bot.start(OUTRIGHT)

    await upload(bot, {"notes.md": RUNBOOK})

    assert bot.read("notes")


async def test_a_file_with_a_question_is_for_the_model_and_is_not_saved(slack, model, bot):
    await bot.start()

    asked = await ask(bot, text="why did this fail?", files={"log.txt": f"ENOSPC {token()}"})

    assert "ENOSPC [redacted]" in model.requests[0].last_user
    assert not any(each.buttons for each in slack.answers(asked))


@pytest.mark.parametrize(("name", "header"), [("disk-full.md", ""), ("SKILL.md", "---\nname: disk-full\n---\n\n")])
async def test_a_newer_copy_with_no_description_keeps_what_people_set_in_the_header(slack, bot, name, header):
    ours = "---\nname: disk-full\ndescription: When ENOSPC pages.\nmetadata:\n  owner: sre\n---\n\n"
    bot.put("disk-full", "").write_text(ours + "Old.\n")
    await bot.start(OUTRIGHT)

    await upload(bot, {name: header + RUNBOOK})

    assert bot.read("disk-full") == ours + RUNBOOK


async def test_a_description_that_was_only_taken_from_the_text_follows_the_text(bot):
    await bot.start(OUTRIGHT)
    await upload(bot, {"disk-full.md": RUNBOOK})

    await upload(bot, {"disk-full.md": RUNBOOK.replace("Free space", "Make room")})

    assert 'description: "Disk full: Make room on a full disk."' in bot.read("disk-full")


@pytest.mark.parametrize("header", ["", "---\ntitle: Disk\n---\n", "---\r\ndescription: Mine.\r\n---\r\n"], ids=len)
@pytest.mark.parametrize("first", [False, True])
async def test_a_problem_is_named_by_its_line_in_the_file_that_was_sent(slack, bot, header, first):
    bot.put("disk-full", BODY, "Old.\nmetadata:\n  owner: sre")
    await bot.start(OUTRIGHT)
    above = header + ("" if first else RUNBOOK)

    refused = said(slack, await upload(bot, {"disk-full.md": f"{above}Use {token()} here.\n"}))
    warned = said(slack, await upload(bot, {"disk-full.md": f"{above}Run awk '{{print $2}}' on it.\n"}))

    assert re.findall(r"line (\d+)", refused + warned) == [str(above.count("\n") + 1)] * 2


async def test_an_embedded_picture_does_not_count_towards_the_limit(bot):
    await bot.start(OUTRIGHT)

    await upload(bot, {"disk-full.md": f"{RUNBOOK}\n![](data:image/png;base64,{'A' * 1_500_000})\n\nThen `echo $2`.\n"})

    assert "Then `echo $2`." in bot.read("disk-full")


async def test_a_file_replaces_the_skill_that_has_its_name_in_an_older_spelling(bot):
    bot.put("tls-1.3-rotation", BODY)
    await bot.start(OUTRIGHT)

    await upload(bot, {"TLS 1.3 rotation.md": RUNBOOK})

    assert RUNBOOK in bot.read("tls-1.3-rotation") and len(list(bot.data.rglob("SKILL.md"))) == 1
