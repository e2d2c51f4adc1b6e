"""A page's title, sections and anchors, and what comes before any of them."""

import pytest

from skills_store.markdown.reading import read

HISTORY = "The cluster has a long past, and this paragraph tells of it. " * 12


@pytest.mark.parametrize(
    ("body", "header", "title", "labels"),
    [
        ("# Hosts\n## Disk\n### Fix\n## Load", "", "Hosts", ["Disk", "Disk › Fix", "Load"]),
        ("Hosts\n=====\n\nDisk\n----\nTrim.", "", "Hosts", ["Disk"]),
        ("> Careful.\n\n# Hosts\n## Disk", "Other", "Hosts", ["Disk"]),
        ("# <%= current_page.data.title %>\nText.\n# Disk", "Hosts", "Hosts", ["Disk"]),
        ("# Hosts\n# Disk\nTrim.\n# Load", "", "Hosts", ["Disk", "Load"]),
        ("# Disk\nTrim.\n# Load\nWait.", "Hosts", "Hosts", ["Disk", "Load"]),
        ("## Disk\nTrim.\n## Load", "", "", ["Disk", "Load"]),
        ("## Hosts\n### Disk\n### Load", "", "Hosts", ["Disk", "Load"]),
        ("## Disk\n### Fix", "Hosts", "Hosts", ["Disk", "Disk › Fix"]),
        ("## Steps\n1. Trim.", "", "", ["Steps"]),
        ("<h1>Hosts</h1>\n<h2>Disk</h2>\nTrim it\nright now.\n---", "", "Hosts", ["Disk"]),
    ],
)
def test_the_title_is_no_section(body, header, title, labels):
    outline = read(body, header)
    assert (outline.title, [each.label for each in outline.sections[1:]]) == (title, labels)


@pytest.mark.parametrize(
    ("headings", "anchors"),
    [
        (["Fix", "Fix", "Fix 1", "Fix"], [("fix",), ("fix-1",), ("fix-1-1",), ("fix-2",)]),
        (["Hosts"], [("hosts-1",)]),
        (["🔥 Fire & smoke!", ":zap: Power"], [("-fire--smoke",), ("zap-power",)]),
        (["`pg_wal` is **full** ([why](a.md))"], [("pg_wal-is-full-why",)]),
        (["Überlast 障害", "डिस्क"], [("überlast-障害",), ("डिस्क",)]),
        (["Drain <pod> now", "Drain `<pod>`"], [("drain--now",), ("drain-pod",)]),
        (["Disk {#full} {#df}", "Use `{#a}`"], [("full", "disk", "df"), ("use-a",)]),
        (['<a name="Full"></a>Disk'], [("disk", "Full")]),
        (["A\n\n<a id='b'></a>", "Disk\n\n(c)=", "Load\n{: #d}"], [("a",), ("disk", "b"), ("load", "c", "d")]),
        (["A\n> ## Fix", "Fix"], [("a", "fix"), ("fix-1",)]),
    ],
)
def test_anchors_are_githubs_and_the_authors(headings, anchors):
    outline = read("# Hosts\n" + "".join(f"## {each}\n" for each in headings))
    assert [each.anchors for each in outline.sections[1:]] == anchors


@pytest.mark.parametrize(
    ("written", "heading"),
    [
        ("Drain <pod>", "Drain <pod>"),
        ("Delete `*.log` and `*.tmp`", "Delete *.log and *.tmp"),
        (r"Escaped \*stars\* &amp; `&lt;`", "Escaped *stars* & &lt;"),
        ("Read `a[0][1]` in [the docs](a.md)", "Read a[0][1] in the docs"),
    ],
)
def test_a_heading_is_named_by_its_words_and_written_back_as_it_was(written, heading):
    outline = read(f"## {written} {{#id}}\n\nGo.")
    assert (outline.sections[1].heading, outline.markdown(outline.sections)) == (heading, f"## {written}\n\nGo.")


@pytest.mark.parametrize(
    ("wanted", "number"),
    [
        ("fix", 2),
        ("#fix-1", 4),
        ("Load › Fix", 4),
        ("Hosts › Load › Fix", 4),
        ("load > fix", 4),
        ("## Fix", 5),
        ("### Fix", 2),
        ("C++", 7),
        ("C", 6),
        ("#%C3%BCber_all", 8),
        ("#hosts", 0),
        ("Fi", None),
        ("#", None),
        ("?", None),
    ],
)
def test_find_prefers_what_is_spelled_just_so(wanted, number):
    found = read("# Hosts\n## Disk\n### Fix\n## Load\n### Fix\n## Fix\n## C\n## C++\n## Über all").find(wanted)
    assert (found and found.number) == number


def test_headings_with_no_text_are_content_but_a_section_of_links_is_not():
    body = "## Steps\n\n### Stop it\n\n### Start it\n\n## More\n\n### Links\n\n- [One](a.md)\n\n## Empty"
    outline = read(body)
    assert [each.heading for each in outline.listed] == ["Steps"]
    assert outline.markdown(outline.sections) == body


@pytest.mark.parametrize(
    "warning",
    [
        "Never fail over.",
        "> Never fail over.",
        "> [!CAUTION]\nNever fail over.",
        "**Warning**\n\nNever fail over.",
        "**Warning:**\n\n- Stay calm.\n- Never fail over.",
        "WARNING: Never fail over.",
        "⚠️ Never fail over.",
        f"{HISTORY}**Never fail over.**",
        "!!! danger\n\n    Stay calm.\n\n    Never fail over.",
        ":::danger[Stop]\n\nStay calm.\n\nNever fail over.\n\n:::",
        '{{% alert title="Stop" color="warning" %}}\nNever fail over.\n{{% /alert %}}',
        "{{< hint >}}Never fail over.{{< /hint >}}",
        '<Callout type="error">\n  Never fail over.\n</Callout>',
        "<Warning>Never fail over.</Warning>",
        "<%= warning_text('Never fail over.') %>",
        "```{warning}\nNever fail over.\n```",
        "## Never fail over.",
    ],
)
def test_a_warning_before_the_first_section_is_in_the_preface_of_a_long_opening(warning):
    preface = read(f"# Hosts\n\n{HISTORY}\n\n{warning}\n\n## Disk\n\nTrim it.").preface
    assert ["Never fail over." in part.text for part in preface] == [True]


@pytest.mark.parametrize(
    ("body", "preface"),
    [
        ("Ask first.\n\n# Hosts\n\n- Never both.\n\n## Disk\nTrim.", ["Ask first.", "- Never both."]),
        ("Ask first.\n\n## Disk\n\n> Slow.\n\n## Load\nWait.", ["Ask first."]),
        ("# Hosts\n\nAsk first.\n\n# Disk\nTrim.", ["Ask first."]),
        ("# Disk\n\nTrim it.\n\n1. Run `fstrim`.\n\n# Load\nWait.", []),
        ("# Hosts\n\n1. Reboot.\n\n- [One](a.md)\n\n## Summary\n## Disk\nTrim.", []),
        ("Ask first.\n\n1. Trim it.\n\n**Load is high**\n\nWait.", ["Ask first."]),
    ],
)
def test_the_preface_holds_no_other_problems_steps(body, preface):
    assert [part.text for part in read(body).preface] == preface


def test_an_introduction_of_many_paragraphs_does_not_crowd_out_a_plain_warning():
    introduction = "".join(f"Region {number}: {HISTORY[:190]}\n\n" for number in range(5))
    preface = read(f"# Hosts\n\n{introduction}Never fail over.\n\n## Disk\n\nTrim it.").preface
    assert [part.text[:8] for part in preface] == ["Region 0", "Region 1", "Never fa"]
