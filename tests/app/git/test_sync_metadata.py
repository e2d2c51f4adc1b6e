"""A file in git that gets a new description keeps the metadata that was set in Slack."""

from contextlib import closing

import pytest

from skills_store.format.document import parse
from tests.support.git import Synced


@pytest.mark.parametrize(
    ("first", "then", "kept"),
    [
        ("", "", {"owner": "sre"}),
        ("metadata:\n  finds: DiskFull\n", "metadata:\n  finds: Disk*\n", {"finds": "Disk*", "owner": "sre"}),
    ],
)
def test_an_owner_is_no_conflict_with_a_new_description(tmp_path, first, then, kept):
    with closing(Synced(tmp_path)) as synced:
        synced.repository.commit({"demo.md": f"---\ndescription: One.\n{first}---\nDo it.\n"})
        synced.sync()
        synced.patch("demo", "---\nDo it", ("" if first else "metadata:\n") + "  owner: sre\n---\nDo it")
        synced.repository.commit({"demo.md": f"---\ndescription: Two.\n{then}---\nDo it.\n"})

        synced.sync()

        document = parse(synced.text("demo"))
    assert (document.description, document.fields["metadata"]) == ("Two.", kept)
