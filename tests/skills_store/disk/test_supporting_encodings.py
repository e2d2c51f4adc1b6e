import io

import pytest

from skills_store.disk.supporting import guarded, text_of
from skills_store.problems import UnusableError


def test_a_table_that_excel_saved_reaches_the_model_with_its_accents(tmp_path):
    table = "name;city\r\nJosé;São Paulo\r\nRenée;Zürich\r\n"
    (tmp_path / "owners.csv").write_bytes(table.encode("cp1252"))
    assert text_of(tmp_path / "owners.csv") == table


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32-be"])
def test_a_text_file_that_the_guard_cannot_read_stays_behind(encoding):
    with pytest.raises(UnusableError, match="Save it as UTF-8"):
        list(guarded("notes.txt", io.BytesIO("Some words".encode(encoding)), ()))
