"""What a page says, and what is left out of it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_store.markdown.reading import read


def shown(body, title=""):
    outline = read(body, title)
    return outline.markdown(outline.sections)


def kinds(body):
    return [part.kind for section in read(body).sections for part in section.parts]


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<!-- old -->\nDrain it.", "Drain it."),
        ("<!-- old --> Drain it.", "Drain it."),
        ("Drain<!-- old --> it.", "Drain it."),
        ("Drain it. <!-- old\n\n## Old\n\n1. old -->", "Drain it."),
        ("<!--\n```\nold\n-->\nDrain it.<!-- old -->", "Drain it."),
        ("Drain it.\n\n<!-- never closed\n\n1. old", "Drain it."),
        ("## Fix <!-- old -->\nDrain it.", "## Fix\n\nDrain it."),
        ("1. Drain\n   <!-- old -->\n   it.\n<!-- 2. old -->\n3. Reboot.", "1. Drain\n   it.\n2. Reboot."),
        ("1. Drain it.\n\n    <!-- old -->\n\n    Wait.", "1. Drain it.\n\n    Wait."),
        ("- <!-- old -->\n- Drain it.", "- Drain it."),
        ("> <!-- old -->\n\nDrain it.", "Drain it."),
        ("| a |\n|---|\n| b<!-- old --> |", "| a |\n|---|\n| b |"),
        ("| a |\n|---|\n<!-- | old | -->\n| b |", "| a |\n|---|\n| b |"),
        ("A lone ` tick.\n\n<!-- old -->\n\nRun `ls`.", "A lone ` tick.\n\nRun `ls`."),
        ("Drain it.\n[//]: # (old (very))", "Drain it."),
        ('[comment]: <> "old"\nDrain it.', "Drain it."),
        ("{/* old\n\n## Old\n*/}\nDrain {/* old */}it.", "Drain it."),
        ("<%# old %>\nDrain <%# old %>it.", "Drain it."),
        ("%%\nold\n\n1. old\n%%\nDrain it.%%an old one%%", "Drain it."),
        ("{% comment %}\nold\n{% endcomment %}\nDrain it.", "Drain it."),
        ("Drain it.\n\n<style>\np { color: red }\n</style>", "Drain it."),
    ],
)
def test_a_comment_is_left_out(body, text):
    assert shown(body) == text


@pytest.mark.parametrize(
    "body",
    [
        "```xml\n<!-- keep -->\n{/* keep */}\n<%# keep %>\n%% keep %%\n[//]: # (keep)\n</details>\n:::\n```",
        "Add:\n\n    <!-- keep -->\n    !!! note\n    import a from 'b'",
        "1. Add:\n\n   ~~~\n   <!-- keep -->\n   ~~~",
        "> ```\n> <!-- keep -->\n> ```",
        "Write `<!-- keep -->`, or ``a ` <!-- keep -->``, or \\<!-- keep -->.",
        "Open with <!-- here.\n\n```mermaid\na --> b\n```",
        "It is 100%% full, or 90%% at least.",
        "Run for %%i in (*) do echo %%i",
        "Set %%host%% and %%port%% there.",
        "export PATH=/bin\nimport os",
        "Log in to\n<POD>\nand run <%= command %> there.",
    ],
)
def test_what_only_looks_like_a_comment_or_markup_stays(body):
    assert shown(body) == body


CONTENTS = "- [Disk](#disk)\n  - [`df` [GNU]](#df-gnu)\n- [Load](#load)\n"


@pytest.mark.parametrize(
    "contents",
    [
        CONTENTS,
        "1. [Disk](#disk)\n2. [Load](#load)\n",
        "[Disk](#disk) | [Load](#load)\n",
        f"## Table of contents\n\n{CONTENTS}",
        f"## Auf dieser Seite\n\n{CONTENTS}",
        "**Table of Contents**\n\n[[_TOC_]]\n",
        "[TOC]\n",
        "* Anything\n{:toc}\n",
        "{{< toc >}}\n",
        f"<!-- START doctoc -->\n**Inhalt**\n\n{CONTENTS}\n<!-- END doctoc -->\n",
        f"## Table of Contents\n<!-- START doctoc -->\n{CONTENTS}<!-- END doctoc -->\n",
        f"**Contents** *by [DocToc](https://github.com/thlorenz/doctoc)*\n\n{CONTENTS}",
        f"<!-- toc -->\n\n{CONTENTS}\n_(Made by a tool)_\n\n<!-- tocstop -->\n",
        f"{CONTENTS}\n<small><a href='https://example.com/markdown-toc/'>Made by a tool</a></small>\n",
    ],
)
@pytest.mark.parametrize("warning", ["**Production only**", "Never restart both."])
def test_a_table_of_contents_goes_with_its_title_and_credit_but_a_warning_stays(contents, warning):
    body = f"# Hosts\n\n{warning}\n\n{contents}\n## Disk\n\nTrim it."
    assert shown(body) == f"{warning}\n\n## Disk\n\nTrim it."
    assert [part.text for part in read(body).preface] == [warning]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("- [Graphs](https://a.example)\n- **Alerts**: https://b.example\n- **Label**: db", ["links"]),
        ("- Graphs:\n  - [One](a.md)\n  - [Two][two]\n- [[Other page]] - for the rest", ["links"]),
        ("Further reading:\n\n1. [One](a.md)\n2. <https://b.example>", ["links"]),
        ("https://a.example/graphs", ["links"]),
        ("- [One](a.md)\n- [Two](b.md)\n- Restart the pod.", ["links", "item"]),
        ("- `curl https://a.example`\n- curl https://b.example", ["item", "item"]),
        ("- Open the main dashboard: https://a.example\n- Then silence the alert: https://b.example", ["item", "item"]),
        ("Drain it as in [the guide](#drain).", ["prose"]),
        ("# T\n## A\nOne.\n## B\n- [Drain](#drain)\n- [Reboot](#reboot)", ["prose", "links"]),
    ],
)
def test_a_list_of_links_is_told_from_things_to_do(body, expected):
    assert kinds(body) == expected


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("import Tabs from '@theme/Tabs';\nimport {\n  A,\n} from 'a'\nexport const b = {\n  c: 1,\n};\n\nGo.", "Go."),
        (
            '<Tabs\n  values={[{label: "a"}]}>\n  <TabItem value="a" label="Linux">'
            "\n\n    Run it.\n\n  </TabItem>\n</Tabs>",
            "  **Linux**\n\n  Run it.",
        ),
        (
            '=== "Linux"\n\n    ```sh\n    ls\n    ```\n\n=== "Mac"\n\n    Click.',
            "**Linux**\n\n```sh\nls\n```\n\n**Mac**\n\nClick.",
        ),
        ('!!! tip "Outer"\n\tOne.\n\n\t??? note\n\t\tTwo.', "**Tip: Outer**\nOne.\n\n**Note**\nTwo."),
        ("1. Go.\n\n    !!! note\n\n        Slowly.", "1. Go.\n\n    **Note**\n\n    Slowly."),
        ("{{< highlight sh >}}\n# not a heading\n{{< /highlight >}}", "```sh\n# not a heading\n```"),
        ('See [it]({{< ref "a.md" >}}) first.', 'See [it]({{< ref "a.md" >}}) first.'),
        ("<details><summary><b>Output</b></summary>\n```\na\n\n# b\n```\n</details>", "**Output**\n```\na\n\n# b\n```"),
        ("<% content_for :a do %>\nGo.\n<% end %>", "Go."),
        ("On <%= current_page.data.title %>, go.", "On Hosts, go."),
    ],
)
def test_a_sites_markup_reads_as_plain_markdown(body, text):
    assert shown(body, "Hosts") == text


LINES = [
    *("", "", "", "# W", "## W", "### 1. W", "W", "W:", "**W**", "===", "---", "1. W", "2. W", "- W", "  - W", "   W"),
    *("    W", "\tW", "> W", "```", "   ```", "| W |", "|---|", "Step 1: W", "Step 2: W", "- [W](a.md)", "<details>"),
    *("</details>", '<a name="a"></a>', "!!! note", '=== "W"', ":::note", ":::", "<Note>", "</Note>", "<!-- c -->"),
    *("W <!-- c --> W", "W\u2028W\x0cW"),
]


@settings(max_examples=300, derandomize=True)
@given(st.lists(st.sampled_from(LINES), max_size=25))
def test_no_word_is_lost_or_doubled_and_sections_tile_the_page_whatever_its_line_ends(lines):
    numbers = iter(range(1000))
    body = re.sub("W", lambda _: f"word{next(numbers)}", "\n".join(["# Title", "", *lines]))
    clean = read(body, "Title")
    assert re.findall(r"word\d+", shown(body, "Title")) == re.findall(r"word\d+", body)
    for ending in ("\n", "\r\n", "\r"):
        stored = body.replace("\n", ending)
        pieces = [stored[each.start : each.stop] for each in read(stored, "Title").sections]
        assert "".join(pieces) == stored
        assert [each.replace(ending, "\n") for each in pieces] == [body[it.start : it.stop] for it in clean.sections]
        assert shown(stored, "Title") == shown(body, "Title")
    assert all(each.heading.split()[-1] in body[each.start :].split("\n")[0] for each in clean.sections[1:])


def test_wrappers_nested_without_end_are_still_read():
    body = "".join(f"{'    ' * depth}!!! note\n" for depth in range(400)) + "\n## Fix\n\nDrain it."
    assert [each.heading for each in read(body).listed] == ["Fix"]


@pytest.mark.parametrize("piece", ["## W\n", "- W\n", "-\n", "W\n\n", "Step 1: W\n", "> > W\n\n", "!!! note\n    W\n"])
def test_past_the_limit_of_blocks_the_rest_is_one_section_with_all_its_text(piece, monkeypatch):
    monkeypatch.setattr("skills_store.markdown.parser.MOST_BLOCKS", 50)
    many = "".join(piece.replace("W", f"word{number}") for number in range(200))
    body = f"# Hosts\n\n## Disk\n\n1. Trim it.\n\n## More\n\n{many}\n## Last\n\nword200"

    outline = read(body)

    disk, *_, rest = outline.sections[1:]
    assert (outline.title, [step.text for step in outline.steps(disk)]) == ("Hosts", ["1. Trim it."])
    assert (rest.heading, [part.text for part in rest.parts]) == ("Rest of the page", [body[rest.start :]])
    assert sum(len(each.parts) + 1 for each in outline.sections) <= 51
    assert re.findall(r"word\d+", shown(body)) == re.findall(r"word\d+", body)


def test_the_marks_in_headings_count_towards_the_limit():
    assert len(read(f"## {'[' * 1000}\n" * 100).sections) < 30
