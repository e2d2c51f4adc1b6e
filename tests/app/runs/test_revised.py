"""What is made of the model's reply for a run's draft."""

import pytest

from app.runs.revised import revised

OLD = "## Fix\n\n1. Check the disk.\n2. Run:\n   ```\n   logrotate\n   ```\n3. Tell the team."
NEW = OLD.replace("logrotate", "journalctl --vacuum-size=1G")
BARE = NEW.removeprefix("## Fix\n\n")


@pytest.mark.parametrize(
    "reply",
    [
        NEW,
        BARE,
        NEW.replace("\n", "\r\n"),
        f"Here is the revision:\n\n{NEW}",
        f"## The revised fix\n\n{BARE}",
        f"```\n{NEW}\n```",
        f"Sure.\n\n````markdown\n{NEW}\n````\n\nAnything else?",
        f"<runbook>\n{NEW}\n</runbook>\nI changed step 2.",
    ],
)
def test_the_text_is_found_in_whatever_is_around_it(reply):
    assert revised([OLD], reply, {}) == [NEW]


@pytest.mark.parametrize("reply", ["OK", "", "## Fix", "I cannot help with the disk.", "2. Run journalctl.", NEW * 40])
def test_what_is_no_revision_or_fits_no_box_is_dropped(reply):
    assert revised([OLD], reply, {}) is None


def test_a_short_text_is_not_replaced_by_one_of_its_words_or_a_cut_echo():
    assert revised(["Press OK."], "OK", {}) is None
    assert revised(["Press the OK button."], "You said: <runbook>\nPress the OK", {}) is None


def test_steps_may_be_written_anew():
    assert revised([OLD], "1. Look.\n2. Vacuum.\n3. Report.", {}) == ["## Fix\n\n1. Look.\n2. Vacuum.\n3. Report."]


def test_a_text_that_is_one_block_of_code_keeps_its_fence():
    assert revised(["```\nrm -r old logs\n```"], "```\nrm -rf old logs\n```", {}) == ["```\nrm -rf old logs\n```"]


def test_each_section_gets_its_own_part():
    boxes = ["## Look\n\nRun df.", "## Tell\n\nWrite a mail."]

    assert revised(boxes, "## Look\n\nRun df.\n\nThen du.\n\n## Tell\n\nWrite here.", {}) == [
        "## Look\n\nRun df.\n\nThen du.",
        "## Tell\n\nWrite here.",
    ]
    assert revised(boxes, "## Look\n\nRun df.\n\nWrite a mail.", {}) is None


@pytest.mark.parametrize(
    ("value", "reply", "expected"),
    [
        ("web-1", "Scale web-1 in prod.\nPing web-1, not web-10.", "Scale $N in prod.\nPing $N, not web-10."),
        ("prod", "Scale $N in prod, slowly.", "Scale $N in prod, slowly."),
        ("5", "Scale $N in prod. Wait 5 minutes.", "Scale $N in prod. Wait 5 minutes."),
        ("5", "Scale 5 in prod.", None),
        ("prod", "Scale prod in prod.", None),
    ],
)
def test_a_value_never_takes_its_placeholders_place(value, reply, expected):
    assert revised(["Scale $N in prod."], reply, {value: "$N"}) == (expected and [expected])
