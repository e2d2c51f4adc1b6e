import pytest

from skills_store.imports.uploads import from_upload
from skills_store.problems import UnusableError


def test_an_uploaded_runbook_gets_a_header_and_keeps_its_text():
    text = b"# Down\r\n\r\nAlert: the API is down.\r\n"
    header = b'---\r\nname: kube-api-down\r\ndescription: "Down: Alert: the API is down."\r\n---\r\n\r\n'
    assert from_upload("../KubeAPIDown.TXT", b"\xef\xbb\xbf" + text)[:2] == ("kube-api-down", header + text)


def test_a_site_generators_keys_are_kept():
    _, raw, _ = from_upload("disk.md", b"---\nweight: 20\n---\nIt is full.\n")
    assert raw == b"---\nname: disk\ndescription: It is full.\nweight: 20\n---\nIt is full.\n"


@pytest.mark.parametrize("filename", ["SKILL.md", "SKILL (1).md"])
def test_an_uploaded_skill_is_taken_byte_for_byte(filename):
    raw = b"\xef\xbb\xbf---\nname: db\ndescription: a: b\n---\nText"
    assert from_upload(filename, raw)[:2] == ("db", raw)


def test_a_notion_exports_page_id_is_no_part_of_the_name():
    assert from_upload("DB Failover 3f2a9c1b7d8e4f60a1b2c3d4e5f60718.md", b"Promote it.")[0] == "db-failover"


def test_a_readme_goes_by_its_title():
    assert from_upload("README.md", b"# Rotate keys\n\nOnce a year.")[0] == "rotate-keys"


@pytest.mark.parametrize(
    ("filename", "raw"), [("a.pdf", b"Text"), ("a.md", b"\0"), ("a.md", b"x" * 2**21), ("a.md", b" ")], ids=range(4)
)
def test_an_upload_that_is_no_runbook_is_refused(filename, raw):
    with pytest.raises(UnusableError):
        from_upload(filename, raw)
