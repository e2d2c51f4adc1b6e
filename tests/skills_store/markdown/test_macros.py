"""What only looks like a wiki's link."""

import pytest

from skills_store.markdown.links import links_in


@pytest.mark.parametrize(
    "text",
    [
        "[[_TOC_]]",
        "[[_TOSP_]]",
        "[[__TOC__]]",
        r"[[\_TOC\_]]",
        "[[*TOC*]]",
        "[[toc]]",
        "[[TOC(depth=2)]]",
        "[[_TOC_ | levels = 3]]",
        "[[!toc levels=2]]",
        "As the vendor says [[1]](https://example.com/notes).",
    ],
)
def test_a_table_of_contents_or_a_citation_is_no_link_to_a_page(text):
    assert [link.target for link in links_in(f"# Failover\n\n{text}\n\nSee [[Disk full]].")] == ["Disk full"]


@pytest.mark.parametrize("page", ["toc-service", "_index", "Stock", "db_failover_steps"])
def test_a_page_with_a_name_like_that_is_still_linked(page):
    assert [link.target for link in links_in(f"See [[{page}]].")] == [page]
