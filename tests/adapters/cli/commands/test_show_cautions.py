from contextlib import closing

from tests.support.installation import OPS, Installation, skill_text


def test_show_says_beside_the_exact_bytes_why_a_skill_may_not_be_trusted(tmp_path):
    raw = skill_text("drain", "<<<<<<< HEAD\nDrain it.\n=======\nNever drain it.\n>>>>>>> main\n")
    with closing(Installation(tmp_path, None)) as bot:
        bot.by_hand("drain", raw)
        result = bot.run("skills", "show", "drain", "--scope", OPS)
    assert result.stdout_bytes == raw and "drain" in result.stderr and "conflict" in result.stderr
