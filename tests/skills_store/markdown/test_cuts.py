from skills_store.markdown.cuts import MOST_LINES, split_text


def test_a_text_of_very_many_lines_is_cut_at_their_ends_with_nothing_lost():
    text = "step\n" * (MOST_LINES + 20) + "x" * 150
    *lines, long, last = split_text(text, 100)
    assert (lines, long, last) == (["step\n" * 20] * (MOST_LINES // 20 + 1), "x" * 100, "x" * 50)
