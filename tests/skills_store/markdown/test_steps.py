import pytest

from skills_store.markdown.outline import Part
from skills_store.markdown.reading import read


def steps(body):
    outline = read(body)
    return [(step.number, step.text) for step in outline.steps(outline.opening)]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_step_keeps_its_code_and_its_heading(newline):
    body = "Be calm.\n\n## Fix\n\n1. Look:\n\n```sh\n# 2. not a step\n\ndf -h\n```\n\n2. Delete.\n\nThen rest.\n"
    assert [(each.heading, part) for each in read(body.replace("\n", newline)).sections for part in each.parts] == [
        ("", Part("prose", "Be calm.")),
        ("Fix", Part("item", "1. Look:\n\n```sh\n# 2. not a step\n\ndf -h\n```", 1)),
        ("Fix", Part("item", "2. Delete.", 2)),
        ("Fix", Part("prose", "Then rest.")),
    ]


@pytest.mark.parametrize(
    "body",
    [
        "1. Look\n1. Delete\n1. Tell",
        "1) Look\n2) Delete\n3) Tell",
        "1. Look\n5. Delete\n2. Tell",
        "1. Look\n```\nls\n```\n1. Delete\n```\nrm\n```\n1. Tell",
        "1. Look\n\nIt takes a while.\n2. Delete\n3. Tell",
        "1. > Look\n2. Delete\n3. Tell",
        "**Step 1:** Look\n**Step 2:** Delete\n**Step 3:** Tell",
        "Step 1: Look\n\n1. Left\n2. Right\n\nStep 2: Delete\n\nStep 2 is slow.\n\nStep 3: Tell",
        "**1. Look**\n\n**2. Delete**\n\n**3. Tell**",
        "## Step 1\nLook\n## Step 2\n### Carefully\n1. Delete\n## 3. Last\nTell",
        "## 1. Look\n## 2. Delete\n## 3. Tell",
        "1. Look\n2. [Delete](delete.md)\n3. https://example.com/tell",
        "1. Look\n\n```\nls\n```\n\n2. [Delete](#delete)\n3. [Tell](#tell)",
        "1. `curl https://a.example`\n2. curl -X Delete https://a.example\n3. Open: https://a.example",
        '1. Look\n<a name="delete"></a>\n1. Delete\n1. Tell',
        "1. Look\n<details><summary>More</summary>Slowly.</details>\n2. Delete\n<img src='a.png'>\n3. Tell",
        "1. Look\n\n![The graph](a.png)\n\n1. Delete\n> Slowly.\n\n1. Tell",
        "<Steps>\n    1. Look\n    2. Delete\n    3. Tell\n</Steps>",
        '=== "Linux"\n\n    1. Look\n    2. Delete\n    3. Tell',
    ],
)
def test_steps_are_numbered_as_a_reader_sees_them(body):
    found = steps(body)
    assert [number for number, _ in found] == [1, 2, 3]
    assert "Delete" in found[1][1]


@pytest.mark.parametrize(
    ("under", "kept"),
    [
        ("\n- [One](https://a.example)\n- [Two](https://b.example)", "[Two]"),
        ("- [One](#one)\n- [Two](#two)", "[Two]"),
        ("<details>\n<summary>Output</summary>\n\nAll is well.\n</details>\n\n```\nexit\n```", "exit"),
        ('\n<a name="here"></a>\n\n```\nexit\n```', "exit"),
        ("\n!!! warning\n    Only once.", "Only once."),
        ("\n<Tabs>\n<Tab title='A'>\nOne.\n</Tab>\n<Tab title='B'>\nTwo.\n</Tab>\n</Tabs>", "Two."),
    ],
)
def test_a_step_keeps_what_it_introduces_even_if_it_is_the_last(under, kept):
    found = steps(f"1. Look\n{under}\n\n2. Again\n{under}\n\nThen rest.")
    assert [(number, kept in text, "rest" in text, "<" in text) for number, text in found] == [
        (1, True, False, False),
        (2, True, False, False),
    ]


def test_another_procedure_starts_again_and_keeps_its_introduction_out_of_the_last_step():
    assert steps("1. Stop\n\nTo undo that:\n\n1. Start") == [(1, "1. Stop"), (1, "1. Start")]


def test_a_step_that_is_written_like_a_heading_runs_to_the_end_of_its_section():
    assert steps("**Step 1**\n\nStop it.\n\nWait.\n\n## More\n\nRest.") == [(1, "**Step 1**\n\nStop it.\n\nWait.")]


def test_the_tenth_step_keeps_its_code_inside_it():
    assert steps("1. Go\n" * 9 + "1. Run\n   ```\n   ls\n   ```")[-1] == (10, "10. Run\n    ```\n    ls\n    ```")


@pytest.mark.parametrize(("last", "is_its_own"), [("2. Ask first.", False), ("2. Pick one:", True)])
def test_contents_below_the_openings_last_step_are_its_own_only_if_it_introduces_them(last, is_its_own):
    found = steps(f"# Hosts\n\n1. Look.\n{last}\n\n- [Disk](#disk)\n- [Load](#load)\n\n## Disk\n\nTrim it.")
    assert ("[Load]" in found[1][1]) == is_its_own
