"""Wherever a long text is split for Slack, no part ends on a heading or inside a command."""

import random

import pytest

from adapters.slack.blocks import blocks_of
from adapters.slack.text_out import PART_CHARS, markdown_parts
from app.chat.layout import Code
from app.screens.fields import boxes_of
from app.screens.paging import PAGE_CHARS
from skills_store.markdown.cuts import split_text

JOINTS = [" ", " \\\n  ", " \\\n", " &&\n", " |\n"]
HEADINGS = ["## Title {}", "#### Title {}", "Title {}\n-----", "Title {}\n=====", "**Title {}**"]


def runbook(seed):
    """Gives a long text, and the commands in it."""
    chance, blocks, commands = random.Random(seed), [], []

    def command(joint):
        flags = [f"--flag-{n}={'v' * chance.randint(1, 60)}" for n in range(chance.randint(1, 6))]
        commands.append(joint.join([f"tool-{len(commands)} run", *flags, "--end"]))
        return commands[-1]

    def script():
        lines = (command(chance.choice(JOINTS)) for _ in range(chance.choice(sizes)))
        return "```sh\n" + chance.choice(["\n", "\n\n"]).join(lines) + "\n```"

    def paragraph():
        return " ".join(f"{'word ' * chance.randint(1, 30)}`{command(' ')}`." for _ in range(chance.choice(sizes)))

    def steps():
        return "\n".join(f"{n + 1}. Run `{command(' ')}`" for n in range(chance.choice(sizes)))

    sizes = [1, 2, 5, 20, 60, 120]
    for number in range(20):
        blocks += [chance.choice(HEADINGS).format(number) for _ in range(chance.randint(1, 2))]
        blocks += [chance.choice([script, paragraph, steps])() for _ in range(chance.randint(1, 2))]
    return "\n\n".join(blocks), commands


def as_code(text):
    return [block["elements"][0]["elements"][0]["text"] for block in blocks_of((Code(text),))]


SPLITS = {
    "answer": (markdown_parts, PART_CHARS),
    "page": (lambda text: split_text(text, PAGE_CHARS), PAGE_CHARS),
    "code": (as_code, 3000),
    "form": (lambda text: [text[start:stop] for start, stop in boxes_of(text)], 2000),
}


@pytest.mark.parametrize("place", SPLITS)
def test_no_part_ends_on_a_heading_or_inside_a_command(place):
    split, limit = SPLITS[place]
    for seed in range(15):
        text, commands = runbook(seed)

        parts = split(text)

        assert len(parts) > 1 and max(map(len, parts)) <= limit
        assert not [part for part in parts if "Title" in part.rstrip("\n-=").rpartition("\n")[2]], seed
        apart = "\0".join(parts)
        assert not [each for each in commands if each not in apart], seed


def test_a_long_answer_goes_on_with_a_heading():
    text = "".join(f"## Step {n}\n\n" + "Do it with care.\n\n" * 100 for n in range(20))

    assert all(part.startswith("## Step") for part in markdown_parts(text))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_pages_add_up_to_the_text_whatever_its_line_ends(end):
    text = (runbook(0)[0] + "\n\n```\nleft open").replace("\n", end)

    assert "".join(split_text(text, PAGE_CHARS)) == text
