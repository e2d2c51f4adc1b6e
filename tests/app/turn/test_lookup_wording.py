import pytest

from app.turn.lookup.wording import StepsNamed, is_question, steps_named


@pytest.mark.parametrize(
    "text", ["now?", "次は？", "¿y ahora", "ماذا الآن؟", "mail ops@example.com?", "x" * 9000 + "?"]
)
def test_a_question_mark_of_any_script_asks(text):
    assert is_question(text)


@pytest.mark.parametrize("text", ["", "`echo $?`", "```\nwhy?\n```", "https://example.com/?a=1", "is it you, @Ravi?"])
def test_one_in_code_in_a_link_or_beside_a_mention_does_not(text):
    assert not is_question(text)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("what was Step #3?", StepsNamed(3, 3, after=False, alone=True)),
        ("steps 1, 2 and 4?", StepsNamed(1, 4, after=False, alone=True)),
        ("did steps 1–3", StepsNamed(1, 3, after=False, alone=False)),
        ("what now, I did step 2?", StepsNamed(2, 2, after=False, alone=False)),
        ("step 2, 40 GB freed. And then?", StepsNamed(2, 2, after=False, alone=False)),
        ("and after step 2?", StepsNamed(2, 2, after=True, alone=False)),
        ("step 3", StepsNamed(3, 3, after=False, alone=True)),
        ("after step 1 I fenced it, and now?", StepsNamed(1, 1, after=False, alone=False)),
        ("step 2 to 90%", StepsNamed(2, 2, after=False, alone=False)),
        ("footstep 2, step 12345, the next step", None),
    ],
)
def test_step_numbers(text, named):
    assert steps_named(text) == named
