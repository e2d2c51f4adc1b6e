from app.model.masker import Masker
from tests.support.review import token


async def test_a_credential_among_lines_that_are_known_to_be_clean_is_masked_every_time():
    masker = Masker([])
    assert await masker.lines("- a: one\n- b: two") == "- a: one\n- b: two"

    for text in (f"- b: two\n- c: {token()}\n- a: one", f"- c: {token()}"):
        assert await masker.lines(text) == text.replace(token(), "[redacted]")
