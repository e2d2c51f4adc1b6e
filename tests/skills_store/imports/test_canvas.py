"""Slack's HTML for a canvas, as Markdown."""

import pytest

from skills_store.imports.html.canvas import canvas_as_markdown


def listed(style, items):
    return f"<div data-section-style='{style}' class='list-numbering-restart-at'><ul id='a'>{items}</ul></div>"


def item(text, attributes=""):
    return f"<li {attributes}><span id='b'>{text}</span>\n<br/></li>"


def code(*lines):
    return "".join(f'<p class="prettyprint line">{line}</p>\n' for line in lines)


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<h1>Disk</h1><p class='line'>\u200b</p><h2>Größe</h2>", "# Disk\n\n## Größe"),
        (listed(5, item("One", "value='1'") + item("Two")), "- One\n- Two"),
        (listed(6, f"{item('One')}<ul>{item('Sub')}</ul>{item('Two')}"), "1. One\n   1. Sub\n2. Two"),
        (listed(6, item("Three", "value='3'") + item("Four")), "3. Three\n4. Four"),
        (listed(6, "<li>Run<br/>this</li>"), "1. Run  \n   this"),
        (
            listed(7, item("Open", "value='1'") + f"<ul>{item('Done', 'class=checked')}</ul>"),
            "- [ ] Open\n  - [x] Done",
        ),
        (
            code("df \\", "&nbsp; -h &gt; a_b", "", "du<br>ls") + "<p>Then</p>" + code("exit"),
            "```\ndf \\\n  -h > a_b\n\ndu\nls\n```\n\nThen\n\n```\nexit\n```",
        ),
        ("<pre class='prettyprint'>a<br/>b</pre>", "```\na\nb\n```"),
        (
            "<table><tr><td><p class=line>Host</p><td><p class=line>Role</p><tr><td><p>db1</p><td><p>main</p></table>",
            "| Host | Role |\n| --- | --- |\n| db1 | main |",
        ),
        ("<p><lnk href='https://example.com'>Plan</lnk> <del>old</del></p>", "[Plan](https://example.com) ~~old~~"),
        ("<p><control><img src='a' alt='fire' data-is-slack>:fire:</img></control></p>", ":fire:"),
        ("<img src='/collab-slack-blob/a/F1' alt='Load'>", "[image: Load]"),
        ("", ""),
    ],
)
def test_a_canvas_reads_as_it_looks(html, markdown):
    assert canvas_as_markdown(f'<div class="quip-canvas-content">{html}</div>', 10_000) == f"{markdown}\n"
