"""A sync's warnings name the lines of the file in git, which lacks the header that we add."""

from contextlib import closing

from tests.support.git import Synced


def test_a_new_and_a_changed_file_are_warned_of_by_their_own_lines(tmp_path):
    with closing(Synced(tmp_path)) as synced:
        for number, text in [(5, "awk '{print $2}'"), (6, "awk '{print $2}'\nawk '{print $3}'")]:
            synced.repository.commit({"demo.md": f"# Demo\n\nDo it.\n\n{text}\n"})

            (warning,) = synced.json("sync")[0]["warnings"]

            assert f"(line {number}," in warning
