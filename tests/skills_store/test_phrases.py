from skills_store.phrases import counted, listed


def test_a_count_agrees_with_its_noun():
    said = [counted(count, "day") for count in (0, 1, 1.0, 0.5, 90.0, 1_234_567)]
    assert said == ["0 days", "1 day", "1 day", "0.5 days", "90 days", "1,234,567 days"]


def test_a_long_list_says_how_many_it_leaves_out():
    assert (listed(["a", "b"], 2), listed(["a", "b", "c"], 2)) == ("a, b", "a, b and 1 more")
