"""What becomes of a skill, given its file and the last text that both had."""

import pytest

from app.imports.plan import Verdict, compare

BASE, OURS, THEIRS, BOTH = b"base\n", b"ours\n", b"theirs\n", b"ours and theirs\n"


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged", "verdict"),
    [
        (None, None, THEIRS, None, Verdict.CREATE),
        (None, OURS, None, None, Verdict.OURS),
        (None, OURS, THEIRS, None, Verdict.CONFLICT),
        (None, OURS, OURS, None, Verdict.SAME),
        (BASE, BASE, BASE, None, Verdict.SAME),
        (BASE, None, None, None, Verdict.SAME),
        (BASE, BASE, THEIRS, None, Verdict.UPDATE),
        (BASE, BASE, None, None, Verdict.DELETE),
        (BASE, OURS, BASE, None, Verdict.OURS),
        (BASE, None, BASE, None, Verdict.OURS),
        (BASE, OURS, None, None, Verdict.CONFLICT),
        (BASE, None, THEIRS, None, Verdict.CONFLICT),
        (BASE, OURS, THEIRS, None, Verdict.CONFLICT),
        (BASE, OURS, THEIRS, BOTH, Verdict.MERGE),
        (BASE, BOTH, THEIRS, BOTH, Verdict.OURS),
        (BASE, OURS, BOTH, BOTH, Verdict.UPDATE),
        (BASE, BASE, b"base\r\n", None, Verdict.SAME),
        (BASE, None, b"base\r\n", None, Verdict.OURS),
        (BASE, b"base\r\n", None, None, Verdict.DELETE),
    ],
)
def test_the_decision_table(base, ours, theirs, merged, verdict):
    assert compare(base, ours, theirs, merged) is verdict
