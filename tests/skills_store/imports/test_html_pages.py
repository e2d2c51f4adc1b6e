"""An HTML page comes in as a browser shows it."""

import pytest

from skills_store.imports.discovery import discover


@pytest.fixture
def page(tmp_path):
    def found(html, **limit):
        (tmp_path / "page.html").write_bytes(html.encode())
        return discover([tmp_path / "page.html"], **limit).candidates[0]

    return found


@pytest.fixture
def shown(page):
    return lambda html: page(html).source().decode().removesuffix("\n")


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<ol><li>Stop<li>Promote</ol>", "1. Stop\n2. Promote"),
        ("<title>Failover</title><p>Stop<p>Promote", "# Failover\n\nStop\n\nPromote"),
        ("<dl><dt>RPO<dd>5 min<dt>RTO<dd>1 h</dl>", "RPO\n:   5 min\n\nRTO\n:   1 h"),
        ("<table><tr><th>a<th>b<tr><td>1<td>2</table>", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
        (
            "<ol><li>Stop<ul><li>web<li>cron</ul>and wait<li>Go</ol>",
            "1. Stop\n   - web\n   - cron\n\n   and wait\n2. Go",
        ),
        ("<ol><li>Stop</li><ol><li>web</ol><li>Go</ol>", "1. Stop\n   1. web\n2. Go"),
        ("<ol start=3><li>a<li value=7>b<li>c</ol>", "3. a\n7. b\n8. c"),
        ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
        ('<ol start="²"><li>Run <![foo[ x ]]> it</ol>', "1. Run it"),
        ("<p>Run <code>kubectl\n    drain</code> now", "Run `kubectl drain` now"),
        ("<pre>curl \\<br>  -k<br>```</pre>", "````\ncurl \\\n  -k\n```\n````"),
        ("<pre><div>cd /tmp</div><div>rm -r x</div></pre>", "```\ncd /tmp\nrm -r x\n```"),
        ("<details><summary>If it fails</summary>Stop</details>", "If it fails\n\nStop"),
        ('<p>Go<p hidden>Old<p style="display: none">Older<template>x</template><!-- y -->', "Go"),
        ("<div role=tabpanel>Linux</div><div role=tabpanel hidden>macOS</div>", "Linux\n\nmacOS"),
        ("<table><tr><td><p>cd /tmp<p>ls | wc</table>", "cd /tmp\n\nls | wc"),
        ("<table><tr><td>Menu<td><h2>Steps</h2><tr><td>a<td>b</table>", "Menu\n\n## Steps\n\na\n\nb"),
        ("<b><h2>Steps</h2><ol><li>Stop<li>Go</ol></b>", "## Steps\n\n1. Stop\n2. Go"),
        ("<em><pre>ls</pre></em>", "```\nls\n```"),
        ("<ol>Steps:<li>Stop<li>Go</ol>", "Steps:\n1. Stop\n2. Go"),
        ("<p>At most 10<sup>6</sup> rows", "At most 10^6^ rows"),
        ("<font>Go" * 300, "Go" * 300),
    ],
    ids=lambda value: value[:30],
)
def test_a_page_reads_as_in_a_browser(shown, html, markdown):
    assert shown(html) == markdown


HEAD = "<table><tr><th>Region<th>Keep running<th>Shut down"


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        ("<tr><td rowspan=2>Europe<td>a<td>b<tr><td>c<td>d", ["Europe | a | b", "Europe | c | d"]),
        ("<tr><td>EU<td rowspan=0>a<td>b<tr><td>US<td>d", ["EU | a | b", "US | a | d"]),
        ("<tr><td>EU<td colspan=2 rowspan=2>ask<tr><td>US", ["EU | ask | ask", "US | ask | ask"]),
        ("<tbody><tr><td rowspan=9>EU<td>a<td>b<tbody><tr><td>US<td>c", ["EU | a | b", "US | c | "]),
        ('<tr><td colspan="100%">At night', ["At night |  | "]),
        ("<tfoot><tr><td>All<td>2<td>2<tbody><tr><td>EU<td>1<td>1", ["EU | 1 | 1", "All | 2 | 2"]),
        ("<tr><td>a|b<td><code>ps | wc</code><td>cd x<br>rm y", ["a\\|b | `ps \\| wc` | cd x<br>rm y"]),
        ("<tr><td><p>a<p>b<td><ol><li>c<li>d</ol><td><ul><li>e</ul>", ["a<br>b | 1. c<br>2. d | - e"]),
        ('<tr><td><img alt=EU src=e.png><td><img class=emoticon alt="(tick)"><td>', ["![EU](e.png) | (tick) | "]),
    ],
)
def test_each_value_stays_in_its_column(shown, rows, lines):
    top = ["Region | Keep running | Shut down", "--- | --- | ---"]
    assert shown(HEAD + rows).splitlines() == [f"| {line} |" for line in top + lines]


def test_two_rows_of_headings_name_each_column(shown):
    html = "<table><caption>Plan</caption><tr><th rowspan=2>Region<th colspan=2>Hosts"
    html += "<tr><th>Keep<th>Stop<tr><td>EU<td>a<td>b"
    assert shown(html) == "Plan\n\n| Region | Hosts / Keep | Hosts / Stop |\n| --- | --- | --- |\n| EU | a | b |"


def test_a_table_with_code_or_another_table_keeps_its_lines_and_its_columns_names(shown):
    inner = "<table><tr><th>Host<th>Port<tr><td>db<td>5432</table>"
    rows = f"<tr><td rowspan=2>Europe<td><td><pre>cd /srv\n  ls | wc</pre><tr><td>{inner}<td>cache"
    assert shown(HEAD + rows).split("\n\n") == [
        *("**Region:** Europe", "**Keep running:**", "**Shut down:**", "```\ncd /srv\n  ls | wc\n```", "---"),
        *("**Region:** Europe", "**Keep running:**", "| Host | Port |\n| --- | --- |\n| db | 5432 |"),
        "**Shut down:** cache",
    ]


def level(depth, *items, tag="ol", more=""):
    return (
        f'<{tag} class="c1 lst-kix_x-{depth}{more}">'
        + "".join(f"<li><span>{it}</span></li>" for it in items)
        + f"</{tag}>"
    )


@pytest.mark.parametrize("goes_on", ['" start="2', ""])
def test_sub_steps_from_google_docs_stay_sub_steps(shown, goes_on):
    first = ' start" start="1'
    html = level(0, "Stop", more=first) + level(1, "web", more=first) + level(2, "eu", tag="ul")
    html += level(1, "cron", more=goes_on) + level(0, "Promote", more=goes_on) + "<p>Then check:</p>"
    html += level(1, "lag", more=first) + "<h2>Later</h2>" + level(1, "Tidy up", more=first)
    assert shown(html) == (
        "1. Stop\n   1. web\n      - eu\n\n   2. cron\n\n"
        "2. Promote\n\n   Then check:\n\n   1. lag\n\n## Later\n\n1. Tidy up"
    )


def test_a_long_list_keeps_its_numbers(shown):
    assert shown("<ol>" + "<li>Step" * 5000).splitlines() == [f"{number}. Step" for number in range(1, 5001)]


@pytest.mark.parametrize(
    "bulk",
    [
        "<style>" + ".c1{color:red}" * 90_000 + "</style>",
        "<script>" + "var a = '<p>';" * 90_000 + "</script>",
        "<svg>" + '<path d="M0 0"/>' * 90_000 + "</svg>",
        '<img src="data:image/png;base64,' + "iVBORw0KGgoA\n" * 100_000 + '">',
        '<img src="data:image/svg+xml,' + "%3Cpath/%3E" * 110_000 + '">',
    ],
    ids=["css", "script", "drawing", "wrapped picture", "plain picture"],
)
def test_only_text_counts_towards_the_limit(page, bulk):
    candidate = page(f"<p>Restart the queue.</p>{bulk}")
    assert (candidate.examine(), len(candidate.read()) < 150) == ([], True)


@pytest.mark.parametrize(
    ("html", "cause"),
    [
        ("<table>" + "<tr><td>db-1.example<td>primary" * 35_000, "more than 100,000 characters"),
        ("<table><tr>" + "<td rowspan=0>a" * 3000 + "<tr>" * 30_000, "more than 100,000 characters"),
        ("<table><tr>" + "<td>" * 30_000 + "<tr><td>a" * 30_000, "more than 100,000 characters"),
        ("<p>a" + "<br>" * 250_000, "200,000 elements"),
        ("<div>" * 200_000 + "a", "nested"),
        ("<ul><li>a" * 200, "nested"),
        ("<b>a" * 3000, "nested"),
    ],
    ids=range(7),
)
def test_a_page_past_a_limit_is_refused_before_it_is_converted(page, html, cause):
    [problem] = page(html, max_chars=100_000).examine()
    assert cause in problem.message
