"""A Sphinx page comes in with all of its text, and with nothing from any other file."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from skills_store.format.document import parse
from skills_store.imports.rst.pages import rst_as_markdown
from skills_store.problems import UnusableError

PAGE = r"""
:orphan:
:owner_slack: #storage

Failover
========

.. contents::
.. A remark for editors.

See :ref:`lag`, :doc:`the rest <../more>` and |product|. Press :guilabel:`Stop`, or run :command:`kill <pid>`.

.. warning:: Never promote two.

.. _lag:

The standby is behind
------

#. Check it:

   .. code-block:: bash
      :caption: On the standby
      :linenos:

      psql \
        --list

#. Promote it.

.. tab:: Linux

   Use ``systemctl``.

.. mystery:: first

   drain \
     --all

.. parsed-literal::
   reboot now

+---+--+
| a broken table
+---+

.. toctree::
   :maxdepth: 2

   Backups <backups/index>
"""
MARKDOWN = r"""---
owner_slack: "#storage"
---

# Failover

See [The standby is behind](#lag), [the rest](../more.rst) and |product|. Press **Stop**, or run `kill <pid>`.

> **Warning:**
>
> Never promote two.

## The standby is behind {#lag}

1. Check it:

   **On the standby**

   ```bash
   psql \
     --list
   ```
2. Promote it.

**Linux**

Use `systemctl`.

**first**

```
drain \
  --all
```

```
reboot now
```

```
+---+--+
| a broken table
+---+
```

- [Backups](backups/index.rst)
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_sphinxs_markup_keeps_its_text_and_shows_no_error(ending):
    assert rst_as_markdown(PAGE.replace("\n", ending), 10_000) == MARKDOWN


def test_what_no_header_or_file_could_hold_still_comes_in():
    page = ":Last seen: today\n\n.. |half| unicode:: 0xD800\n\nA |half| sign."
    assert rst_as_markdown(page, 1000) == "**Last seen:**\n\ntoday\n\nA ? sign.\n"


def test_a_label_is_an_anchor():
    section = parse(MARKDOWN).outline().sections[1]
    assert section.heading == "The standby is behind" and "lag" in section.anchors


def test_no_file_is_read_whatever_a_config_file_says(tmp_path, monkeypatch):
    (other := tmp_path / "other.svg").write_text("<svg><text>canary</text></svg>")
    (tmp_path / "docutils.conf").write_text("[general]\nfile_insertion_enabled: yes\nwarning_stream: written\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DOCUTILSCONFIG", "docutils.conf")
    ways = (
        f"include:: {other}",
        f"literalinclude:: {other}",
        f"csv-table::\n   :file: {other}",
        f"csv-table::\n   :url: {other.as_uri()}",
        f"raw:: html\n   :file: {other}",
        "raw:: html\n\n   <p>canary</p>",
        f"image:: {other}\n   :loading: embed",
        f"figure:: {other}\n   :figwidth: image\n   :scale: 50",
    )
    made = rst_as_markdown("".join(f".. {each}\n\n" for each in ways), 10_000)
    assert "canary" not in made and made.count("Not included: ") == 4 and not (tmp_path / "written").exists()


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(UnusableError, match=r"skills\.max_chars"):
        rst_as_markdown("word " * 1000, 1000)


@pytest.mark.slow
def test_a_page_that_would_never_end_is_refused():
    doubled = "".join(f".. |s{at}| replace:: |s{at + 1}| |s{at + 1}|\n" for at in range(60))
    with pytest.raises(UnusableError, match="Simplify it"):
        rst_as_markdown(f"|s0|\n\n{doubled}.. |s60| replace:: x\n", 10_000)
    assert rst_as_markdown("The next page is read.", 10_000) == "The next page is read.\n"


def test_pages_that_are_read_at_once_keep_nothing_of_each_other():
    texts = [f".. |host| replace:: db{number}\n\nFix\n===\n\nStop |host|." for number in range(8)]
    with ThreadPoolExecutor(4) as threads:
        made = list(threads.map(lambda text: rst_as_markdown(text, 1000), texts))
    assert made == [f"# Fix\n\nStop db{number}.\n" for number in range(8)]
