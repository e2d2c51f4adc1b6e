import pytest

from skills_store.markdown.parts import Part, parts_of


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_step_keeps_its_code_and_its_heading(newline):
    body = "Be calm.\n\n## Fix\n\n1. Look:\n\n```sh\n# 2. not a step\n\ndf -h\n```\n\n2. Delete.\n\nThen rest.\n"
    assert parts_of(body.replace("\n", newline)) == [
        Part("", None, "Be calm."),
        Part("Fix", 1, "1. Look:\n\n```sh\n# 2. not a step\n\ndf -h\n```"),
        Part("Fix", 2, "2. Delete."),
        Part("Fix", None, "Then rest."),
    ]


@pytest.mark.parametrize(
    "body",
    [
        "1. Look\n1. Delete\n1. Tell",
        "1) Look\n2) Delete\n3) Tell",
        "**Step 1:** Look\n**Step 2:** Delete\n**Step 3:** Tell",
        "## Step 1\nLook\n## Step 2\n### Carefully\n1. Delete\n## 3. Last\nTell",
    ],
)
def test_steps_are_numbered_as_a_reader_sees_them(body):
    steps = {part.step: part.text for part in parts_of(body)}
    assert list(steps) == [1, 2, 3]
    assert "Delete" in steps[2]
