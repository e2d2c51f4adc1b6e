import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_store.format.document import MAX_FILE_BYTES, decode, parse
from skills_store.format.header import read_header
from skills_store.format.validation import validate
from skills_store.problems import UnusableError

CLEAN = "---\nname: drain-node\ndescription: Drain a node.\n---\n\nCordon it first.\n"


def with_header(lines):
    return parse(f"---\n{lines}\n---\nThe body.\n")


def levels(raw, **options):
    return [(problem.level, problem.rule) for problem in validate(raw, "drain-node", **options)]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n"),
        "\n\n" + CLEAN,
        CLEAN.replace("description", "Description"),
        CLEAN.replace(": ", ":\t"),
        CLEAN.replace("name: drain-node", "name: drain-node  # do not rename"),
        "---\n{name: drain-node, description: Drain a node.}\n...\nCordon it first.",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text):
    document = parse(decode(text.encode()))
    assert (document.description, document.body.strip()) == ("Drain a node.", "Cordon it first.")
    assert levels(text.encode()) == []


@pytest.mark.parametrize(
    "value",
    [
        "Restart workers. Trigger: queue is stuck",
        "Post handover notes in #oncall daily",
        "#oncall handover",
        "[WIP] Drain a node",
        "[Drain, cordon]",
        "*Always* drain first",
        "!important steps",
        "&more steps",
        "`kubectl drain` in short",
        "@here is banned",
        '"Drain" means evict',
        "Use when:",
        "- a dash first",
    ],
)
def test_a_value_that_yaml_would_reject_or_cut_is_kept_with_a_warning(value):
    document = with_header(f"name: x\ndescription: {value}\ntags:\n  - a")
    assert (document.description, document.fields["tags"]) == (value, ["a"])
    assert [(problem.level, problem.line) for problem in document.problems] == [("warning", 3)]


@pytest.mark.parametrize(
    ("value", "description"),
    [
        (">\n  one\n  two", "one two"),
        (">-\n  one\n  two", "one two"),
        ("|\n  one\n  two", "one\ntwo"),
        ("|+\n  one\n  ---\n  two\n", "one\n---\ntwo"),
        (">\n\tone\n\ttwo", "one two"),
        ("one\n  two", "one two"),
        ("one: a\n  two", "one: a two"),
        ("one\ntwo", "one two"),
        ("\n  - one\n  - two", "- one - two"),
        ("'it's here'", "it's here"),
        ('"a: \\"b\\"" # a comment', 'a: "b"'),
    ],
)
@pytest.mark.parametrize("neighbour", ["on: call", "globs: *.md"])
def test_a_description_over_several_lines_or_in_quotes_is_read_whole(value, description, neighbour):
    assert with_header(f"description: {value}\n{neighbour}").description == description


def test_numbers_and_keywords_stay_text():
    fields = with_header("name: 503\ndescription: 1.10\non: no\ncontent: 2024-13-45").fields
    assert fields == {"name": "503", "description": "1.10", "on": "no", "content": "2024-13-45"}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(50))


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "no description"),
        (b"MZ\0", "binary"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        ("a\ncafé".encode("cp1252"), "UTF-8. (line 2"),
        (b"x" * (MAX_FILE_BYTES + 1), "limit"),
        (CLEAN.encode() + b"x" * 100_000, "skills.max_chars"),
        (b"---\nname: x\ndescription: y\n\nBody", "never closed"),
        (f"---\n{BOMB}---\nBody".encode(), "alias"),
        (f"---\nbad: a: b\n{BOMB}---\nBody".encode(), "alias"),
        (b"---\na: " + b"[" * 20_000 + b"\n---\nBody", "nested"),
        (b"---\n" + b"a: b\n" * 20_000 + b"---\nBody", "longer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_is_refused_with_its_cause(raw, cause):
    [problem] = validate(raw, "x")
    assert problem.level == "error"
    assert cause in str(problem)


def test_a_long_description_is_refused_only_when_we_would_write_it():
    raw = CLEAN.replace("Drain a node.", "word " * 300).encode()
    assert levels(raw) == [("error", "description")]
    assert levels(raw, imported=True) == [("warning", "description")]
    assert levels(raw + b"More.", previous=raw) == []


def test_the_guard_sees_the_header_and_our_own_secrets():
    secret = "moss" + "-lantern-47"
    [problem] = validate(CLEAN.replace("a node", secret).encode(), "drain-node", secrets=[secret])
    assert (problem.level, problem.line, secret in problem.message) == ("error", 3, False)


def test_the_guard_sees_a_description_that_yaml_escapes_or_folds():
    secret = "moss" + "-lantern-47"
    raw = CLEAN.replace("Drain a node.", '"\\x6d' + secret[1:] + '"').encode()
    [problem] = validate(raw, "drain-node", secrets=[secret])
    assert (problem.level, problem.line) == ("error", 3)


PIECES = ["---", "\n", "\r\n", "name", "description", ": ", ":", " ", "  ", "#", "a", *"[]{}'\"|>&*!?-,\t\x85\u2028é"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_header_crashes_the_reader_or_loses_a_byte(middle):
    text = f"---\nname: x\n{middle}\n---\nBody"
    try:
        header = read_header(text)
    except UnusableError as error:
        assert validate(text.encode(), "x") == [error.problem]
    else:
        assert header.opening + "".join(header.lines) + header.closing + header.body == text
