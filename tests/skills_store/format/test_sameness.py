import pytest

from skills_store.format.sameness import guidance_digest, same_text, saved_like

SKILL = b"""---
name: scale
description: Scale the workers.
---

1. Open the file, and
   find `replicas: 1` in it.
2. Write this:

   ```yaml
   spec:
   replicas: 3
   ```

Then run this:

    make  deploy

limits:
cpu: 2
"""


@pytest.mark.parametrize(
    "saved",
    [SKILL.replace(b"\n", b"\r\n"), SKILL.replace(b"\n", b"\r"), b"\xef\xbb\xbf" + SKILL, SKILL[:-1], SKILL + b"\n"],
    ids=["crlf", "cr", "bom", "no last line feed", "one more"],
)
def test_how_an_editor_saves_a_file_is_no_change(saved):
    assert same_text(saved, SKILL)
    assert guidance_digest(saved) == guidance_digest(SKILL)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"   replicas: 3", b"     replicas: 3"),
        (b"   spec:\n", b"   spec: \n"),
        (b"   spec:\n", b"   spec:\n\n"),
        (b"`replicas: 1`", b"`replicas:  1`"),
        (b"make  deploy", b"make deploy"),
        (b"    make", b"      make"),
        (b"\ncpu", b"\n  cpu"),
        (b"2. Write", b"3. Write"),
        (b"the workers", b"the web"),
    ],
)
def test_white_space_in_code_is_a_change_as_words_are(old, new):
    assert not same_text(SKILL.replace(old, new), SKILL)
    assert guidance_digest(SKILL.replace(old, new)) != guidance_digest(SKILL)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"name: scale", b"name: grow\nmetadata:\n  owner: payments"),
        (b"file, and\n   find", b"file,\n   and find"),
        (b"Then run this:\n", b"\nThen  run this:  \n"),
    ],
)
def test_a_name_an_owner_or_the_wrapping_of_prose_tells_a_reader_nothing_new(old, new):
    assert guidance_digest(SKILL.replace(old, new)) == guidance_digest(SKILL)


def test_no_file_is_not_an_empty_file():
    assert same_text(None, None) and not same_text(None, b"")


def test_a_text_can_be_saved_as_another_was():
    assert saved_like(b"a\nb\r\n", b"\xef\xbb\xbfx\r\n") == b"\xef\xbb\xbfa\r\nb\r\n"
    assert saved_like(b"\xef\xbb\xbfa\r\n", b"x\n") == b"a\n"


def test_a_description_that_is_made_up_anew_tells_a_reader_nothing_new():
    old, new, typed = (
        guidance_digest(f"---\ndescription: '{each}'\n---\n# Disk\n\nIt fills up. Trim it.\n".encode())
        for each in ("It fills up. Trim it.", "Disk: It fills up.", "When a disk is full")
    )
    assert old == new != typed


@pytest.mark.parametrize(
    "text", ["[a]: https://X.example", "!!! X\n    Wait.", "<!-- X -->", "{{< highlight sh >}}\nX\n{{< /highlight >}}"]
)
def test_a_change_in_a_sites_markup_counts(text):
    assert guidance_digest(SKILL + b"\n" + text.replace("X", "a").encode()) != guidance_digest(
        SKILL + b"\n" + text.replace("X", "b").encode()
    )
