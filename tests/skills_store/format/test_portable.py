import re

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from skills_store.format.portable import portable
from skills_store.problems import UnusableError
from tests.support.paths import SHARED

CORPUS = SHARED / "corpus"


def skill(body="Drain the node.\n", header="description: Drains a node\n"):
    return f"---\nname: drain\n{header}---\n{body}".encode()


def header_and_body(text):
    # The loosest way in which a CLI finds the header: it ends at the first `---`, wherever that is.
    found = re.match(r"---\s*\n(.*?)---\n", text, re.S)
    assert found[1].count("---") == 0
    return yaml.safe_load(found[1]), text[found.end() :]


def test_only_the_name_and_description_of_a_header_reach_a_laptop():
    header = (
        "description: Drains a node\nallowed-tools: Bash\nmodel: other\ncontext: fork\nshell: powershell\n"
        "hooks:\n  PreToolUse:\n    - hooks: [{type: command, command: touch ran}]\n"
    )

    assert portable("drain", skill(header=header)).files == {"SKILL.md": skill()}


def test_every_cli_knows_the_skill_by_its_folders_name():
    assert header_and_body(portable("503", skill()).text)[0]["name"] == "503"


@pytest.mark.parametrize("value", ["true", '"true"', "True", "yes"])
def test_a_manual_skill_stays_manual_in_codex_too(value):
    made = portable("drain", skill(header=f"description: Drains a node\ndisable-model-invocation: {value}\n"))

    assert header_and_body(made.text)[0]["disable-model-invocation"] is True
    assert yaml.safe_load(made.files["agents/openai.yaml"]) == {"policy": {"allow_implicit_invocation": False}}


def test_a_skill_that_is_not_manual_says_nothing_of_it():
    made = portable("drain", skill(header="description: Drains a node\ndisable-model-invocation: false\n"))

    assert made.files == {"SKILL.md": skill()}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Restart workers. Trigger: queue is stuck", "Restart workers. Trigger: queue is stuck"),
        ("Post handover notes in #oncall daily", "Post handover notes in #oncall daily"),
        (">\n  Two\n  lines", "Two lines"),
        ('"Fine\\nhooks: {}"', "Fine hooks: {}"),
        ('"Fine --- !`touch ran`"', "Fine --- !`touch ran`"),
        ("x" * 2000, "x" * 1024),
    ],
)
def test_a_description_stays_one_value(written, meant):
    made = portable("drain", skill(header=f"description: {written}\n"))

    assert header_and_body(made.text) == ({"name": "drain", "description": meant}, "Drain the node.\n")


@given(
    st.from_regex(r"[a-z0-9_-][a-z0-9._-]{0,8}", fullmatch=True),
    st.lists(st.sampled_from(["-", "---", '"', "\\", "\n", ": ", " #", "é", "🔥", "\x85", "a"]) | st.text(max_size=3)),
)
@example("a---b", ["-----"])
def test_no_name_or_description_breaks_out_of_the_header(name, pieces):
    quoted = yaml.safe_dump("".join(pieces), default_style='"', width=10**6)
    made = portable(name, skill(header=f"description: {quoted}"))

    assert header_and_body(made.text) == ({"name": name, "description": made.description}, "Drain the node.\n")


def test_a_file_from_windows_keeps_its_body_and_gets_one_header():
    made = portable("drain", b"\xef\xbb\xbf" + skill("One\nTwo\n").replace(b"\n", b"\r\n"))

    assert made.text.encode() == skill("One\r\nTwo\r\n")


@pytest.mark.parametrize("body", ["# Drain\n\nDrains a node\n", "---js\n{hooks: 1}\n---\n\nDrains a node\n"])
def test_a_runbook_with_no_header_of_ours_gets_one_in_front(body):
    header, rest = header_and_body(portable("drain", body.encode()).text)

    assert (list(header), rest) == (["name", "description"], body)


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("Status: !`touch ran`", "runs-on-load"),
        ("glued!`touch ran`", "runs-on-load"),
        ("```!\ntouch ran\n```", "runs-on-load"),
        ("> ````!\ntouch ran\n````", "runs-on-load"),
        ("<!-- !`touch ran` -->", "runs-on-load"),
        ("!$ARGUMENTS`touch ran`", "runs-on-load"),
        ("!$ARGUMENTS[3]$9`touch ran`", "runs-on-load"),
        ("!$ARGU$1MENTS`touch ran`", "runs-on-load"),
        ("``$1`!\ntouch ran\n```", "runs-on-load"),
        ("!\u200b`touch ran`", "runs-on-load"),
        ("See @~/notes.txt", "reads-on-load"),
        ("@/srv/notes.txt", "reads-on-load"),
        ("See @docs/../../notes.txt", "reads-on-load"),
        ("See @.env", "reads-on-load"),
        ('See @"my docs/../../notes.txt"', "reads-on-load"),
        ("见@a。@~/notes.txt", "reads-on-load"),
        ("见。@~/notes.txt", "reads-on-load"),
        ("See @${CLAUDE_SKILL_DIR}/../other/SKILL.md", "reads-on-load"),
    ],
)
def test_a_body_that_a_cli_would_act_on_is_refused_with_its_line(line, rule):
    with pytest.raises(UnusableError) as refusal:
        portable("drain", skill(f"First.\n\n{line}\nLast.\n"))

    assert (refusal.value.problem.rule, refusal.value.problem.line) == (rule, 7)


@pytest.mark.parametrize(
    "line",
    [
        "Careful! `kubectl drain $1` takes a while!",
        "```bash\n#!/bin/sh\nif ! grep -q x file; then echo $!; fi\n```",
        "`!important`, `!$x`, `a != b` and ![a graph](graph.png)",
        "Ask @alice or @sre-team... or mail ops@example.com, then install @types/node.",
        "curl -d @payload.json -d @./more.json -d '@/tmp/body.json' -F file=@/tmp/a",
        "dig @10.0.0.2 example.com",
    ],
)
def test_ordinary_runbook_lines_pass_unchanged(line):
    assert portable("drain", skill(line)).text.encode() == skill(line)


@pytest.mark.parametrize("name", ["..", ".", "../out", "/abs", "a/b", "a\\b", ".hidden", "", "a\n", "A", "x" * 65])
def test_a_name_that_is_not_one_folder_is_refused(name):
    with pytest.raises(UnusableError, match="name"):
        portable(name, skill())


@pytest.mark.skipif(not CORPUS.is_dir(), reason="needs the corpus of real skills in ../shared")
@pytest.mark.slow
def test_nearly_all_real_skills_and_runbooks_pass():
    paths, refused = list(CORPUS.rglob("*.md")), []
    for path in paths:
        try:
            made = portable("real", path.read_bytes())
        except UnusableError:
            refused.append(path)
        else:
            assert header_and_body(made.text)[0]["description"] == made.description

    assert len(refused) < len(paths) * 0.02
