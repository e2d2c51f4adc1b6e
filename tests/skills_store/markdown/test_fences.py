import pytest

from skills_store.markdown.fences import close_fence, outside_code


@pytest.mark.parametrize(
    ("text", "added"),
    [
        ("No code.", ""),
        ("```sh\nls\n```", ""),
        ("```sh\r\nls\r\n```\r\nDone.", ""),
        ("```ls``` is a span", ""),
        ("```sh\nls", "\n```"),
        ("````md\n```sh\nls\n```", "\n````"),
        ("~~~\n```", "\n~~~"),
        ("1. Run:\n\n     ```sh\n     ls", "\n     ```"),
    ],
)
def test_only_a_fence_that_is_left_open_is_closed(text, added):
    assert close_fence(text) == text + added


def test_code_in_a_message_may_start_in_mid_line_and_never_end():
    assert outside_code("a `b` c ```d\ne``` f ```g").split() == ["a", "c", "f"]
