import pytest

from skills_store.disk.atomic import atomic_write


def test_a_private_file_is_replaced_whole_and_never_open_to_others(tmp_path):
    (path := tmp_path / "token").write_bytes(b"old")

    with atomic_write(path, mode=0o600) as file:
        file.write(b"new")
        (temporary,) = set(tmp_path.iterdir()) - {path}
        assert (path.read_bytes(), temporary.stat().st_mode & 0o777) == (b"old", 0o600)

    assert (path.read_bytes(), path.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (b"new", 0o600, [path])


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "token").write_bytes(b"old")

    with pytest.raises(OSError, match="full"), atomic_write(path) as file:
        file.write(b"ne")
        raise OSError("full")

    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])


def test_a_link_in_the_temporary_files_place_is_not_written_through(tmp_path):
    (other := tmp_path / "other").write_bytes(b"theirs")
    (temporary := tmp_path / ".staged").symlink_to(other)

    with atomic_write(tmp_path / "mine", temporary=temporary) as file:
        file.write(b"mine")

    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"other": b"theirs", "mine": b"mine"}
