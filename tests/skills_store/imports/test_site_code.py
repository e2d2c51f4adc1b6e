"""What an edit may add to an MDX page, and what the site's build would run."""

from pathlib import PurePath

import pytest

from skills_store.imports.site_code import added_code

PAGE = """import Tabs from '@theme/Tabs';
export const hosts = [
  'a',

  'b',
]

# Disk

<Tabs values={hosts}>

Trim {hosts.length} disks.

</Tabs>

```sh
echo {run()}
```
"""


def added(old, new):
    assert old in PAGE
    return added_code(PurePath("disk.mdx"), PAGE.replace(old, new).encode(), PAGE.replace("\n", "\r\n").encode())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Trim", "Drain `<pod>`, then export and trim"),
        ("# Disk", "- Ask first.\n\n# Disks"),
        ("echo", "export A=${B}\n\n<ok>\necho"),
        ("disks.", "disks.\n\n1. Run:\n\n   ~~~\n   awk '{print $1}'\n   ~~~"),
        ("{hosts.length}", "two"),
    ],
)
def test_words_and_fenced_code_are_not_run(old, new):
    assert added(old, new) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Trim", "{run()}"),
        ("hosts.length", "run()"),
        ("# Disk", "import run from 'run'"),
        ("# Disk", "export const a = run()"),
        ("  'b',", "  run(),"),
        ("]\n", "]\n.map(run)\n"),
        ("{hosts}", "{hosts} a={run()}"),
        ("```sh", ""),
        ("```sh", "```mdx-code-block"),
        ("# Disk", "- a\n  ```\n{run()}\n  ```"),
        ("# Disk", "> ```\n> a\n> ```\n\n```\n ````\n{run()}\n```"),
        ("# Disk", '<a b="\n```\n" c={run()} d="\n```\n" />'),
        ("Trim", "`a\n` {run()} `b`"),
    ],
)
def test_an_expression_an_import_or_an_export_is_found_however_it_is_dressed(old, new):
    assert "run" in added(old, new)
