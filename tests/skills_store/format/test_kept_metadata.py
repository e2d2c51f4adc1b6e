"""What a replacing file keeps of a skill's metadata."""

import pytest

from skills_store.format.document import decode, parse
from skills_store.format.kept_metadata import with_metadata_of

OLD = b"---\nname: a\nlicense: MIT\nmetadata:\n    owner: sre  # paged\n"
OLD += b"    review_days: 90\n    finds:\n    - A\n---\nOld.\n"
KEPT = {"owner": "sre", "review_days": "90", "finds": ["A"]}


@pytest.mark.parametrize(
    ("header", "given"),
    [
        ("---\ndescription: New.\n---\n", {}),
        ("\ufeff---\r\nmetadata:\r\n  owner: db\r\ndescription: New.\r\n---\r\n", {"owner": "db"}),
        ("---\ndescription: New.\nmetadata: {tier: one}\n---\n", {"tier": "one"}),
        ("---\ndescription: New.\nmetadata:\n  owner: ''\n---\n", {"owner": ""}),
        ("---\ndescription: New.\nmetadata:\n---\n", {}),
        ("+++\ndescription = 'New.'\n+++\n", {}),
        ("", {}),
    ],
)
def test_the_file_wins_where_it_sets_a_key_and_the_rest_is_kept(header, given):
    raw = with_metadata_of(OLD, f"{header}New.".encode())

    document = parse(decode(raw))
    assert (document.fields["metadata"], document.description, document.body) == (KEPT | given, "New.", "New.")
    assert "license" not in document.fields and with_metadata_of(raw, f"{header}New.".encode()) == raw


def test_kept_lines_stay_as_they_were_written_and_take_the_files_line_ending():
    raw = with_metadata_of(OLD, b"---\r\ndescription: New.\r\n---\r\nNew.")

    assert b"metadata:\r\n  owner: sre  # paged\r\n  review_days: 90\r\n" in raw
