import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from adapters.client import pull as folders
from adapters.client.channel_skills import filtered
from adapters.client.connection import ClientError, Connection
from adapters.client.record import RECORD
from adapters.client.snapshots import ChannelSnapshot, Fetched
from tests.support.laptop import Laptop, files_in, skill

MANUAL = "disable-model-invocation: true\n"


def channel(skills, name="#oncall"):
    texts = [{"name": key, "text": text} for key, text in skills.items()]
    return filtered(
        Fetched.of(Connection("", ""), ChannelSnapshot(scope=name, channel=name, skills=texts, version="1"))
    )


def pull(source, root, **options):
    return folders.pull([source], root, **options)[source.scope]


@pytest.fixture
def root(tmp_path):
    return tmp_path / "laptop" / "skills"


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_a_pull_adds_updates_and_removes_and_leaves_the_rest_untouched(root):
    pull(channel({name: skill(name) for name in ("same", "changed", "gone")}), root)
    before = (root / "same/SKILL.md").stat()

    now = {"same": skill("same"), "changed": skill("changed", "New."), "new": skill("new")}
    outcome = pull(channel(now), root)

    assert (outcome.added, outcome.updated, outcome.removed) == (["new"], ["changed"], ["gone"])
    assert files_in(root) == {f"{name}/SKILL.md": text for name, text in now.items()}
    assert sorted(os.listdir(root)) == [RECORD, "changed", "new", "same"]
    assert (root / "same/SKILL.md").stat().st_mtime_ns == before.st_mtime_ns


@pytest.mark.parametrize("later", [{"a": skill("a")}, {"a": skill("a", "New.")}, {}])
def test_a_local_edit_survives_whatever_the_channel_does(root, later):
    pull(channel({"a": skill("a")}), root)
    put(root / "a/SKILL.md", "Mine.")

    for _ in range(2):
        assert "edited here" in pull(channel(later), root).kept["a"]
    assert files_in(root) == {"a/SKILL.md": "Mine."}


def test_moving_an_edit_away_brings_the_channels_version_back(root):
    pull(channel({"a": skill("a")}), root)
    (root / "a/SKILL.md").unlink()

    assert pull(channel({"a": skill("a", "New.")}), root).added == ["a"]


def test_an_edit_that_the_channel_took_up_is_followed_again(root):
    pull(channel({"a": skill("a")}), root)
    put(root / "a/SKILL.md", skill("a", "Mine."))
    pull(channel({"a": skill("a", "Mine.")}), root)

    assert pull(channel({"a": skill("a", "Later.")}), root).updated == ["a"]


@pytest.mark.parametrize("mine", ["Mine.", skill("a"), ""])
def test_my_own_skill_of_the_same_name_is_never_replaced_or_removed(root, mine):
    put(root / "a/SKILL.md", mine)

    for skills in ({"a": skill("a")}, {"a": skill("a", "New.")}, {}):
        pull(channel(skills), root)
        assert files_in(root) == {"a/SKILL.md": mine}


def test_files_that_i_put_beside_a_skill_stay(root):
    pull(channel({"a": skill("a")}), root)
    put(root / "a/notes.txt", "Mine.")
    put(root / "a/agents/openai.yaml", "Mine too.")

    assert pull(channel({"a": skill("a", "New.")}), root).updated == ["a"]
    assert pull(channel({}), root).removed == ["a"]
    assert files_in(root) == {"a/notes.txt": "Mine.", "a/agents/openai.yaml": "Mine too."}


def test_codexs_policy_file_comes_and_goes_with_the_header_key(root):
    pull(channel({"a": skill("a", header=MANUAL)}), root)
    assert set(files_in(root)) == {"a/SKILL.md", "a/agents/openai.yaml"}

    pull(channel({"a": skill("a")}), root)
    assert os.listdir(root / "a") == ["SKILL.md"]


def test_a_skill_that_starts_to_run_commands_is_withdrawn(root):
    pull(channel({"a": skill("a")}), root)

    assert pull(channel({"a": skill("a", "!`touch ran`")}), root).removed == ["a"]
    assert os.listdir(root) == []


def test_two_channels_share_a_folder_without_touching_each_others_skills(root):
    pull(channel({"a": skill("a"), "both": skill("both")}), root)

    outcome = pull(channel({"b": skill("b"), "both": skill("both", "Other.")}, "#support"), root)

    assert "#oncall" in outcome.kept["both"]
    assert files_in(root) == {f"{name}/SKILL.md": skill(name) for name in ("a", "b", "both")}


def test_a_name_from_the_server_never_writes_outside_the_folder(root, tmp_path):
    names = ["../out", "..", ".", str(tmp_path / "abs"), "a/../../out", "..\\out", RECORD, "a\0", "\x1b[2J"]
    source = channel({name: skill("x") for name in [*names, "fine"]})

    pull(source, root)

    assert list(files_in(tmp_path)) == ["laptop/skills/fine/SKILL.md"]
    assert len(source.skipped) == len(names)
    assert all(name.isprintable() for name in source.skipped)


@pytest.mark.parametrize("link", ["a", "a/SKILL.md", "a/agents"])
@pytest.mark.parametrize("dangling", [False, True])
def test_a_link_in_the_folder_is_never_written_through(root, tmp_path, link, dangling):
    outside = tmp_path / "outside"
    if not dangling:
        outside.mkdir()
    (root / link).parent.mkdir(parents=True)
    (root / link).symlink_to(outside)

    assert list(pull(channel({"a": skill("a", header=MANUAL)}), root).kept) == ["a"]
    assert (root / link).is_symlink()
    assert files_in(tmp_path) == {}


def test_a_record_that_came_with_a_repository_removes_nothing_outside(root):
    pull(channel({"a": skill("a")}), root)
    (root / "a").rename(root.parent / "a")
    (root / RECORD).write_text(json.dumps({"../a": json.loads((root / RECORD).read_text())["a"]}))

    pull(channel({}), root)

    assert (root.parent / "a/SKILL.md").exists()


def test_a_damaged_record_stops_the_pull_and_says_what_to_do(root):
    pull(channel({"a": skill("a")}), root)
    (root / RECORD).write_text("{")

    with pytest.raises(ClientError, match=r"\.skillbook\.json is damaged"):
        pull(channel({}), root)
    assert files_in(root) == {"a/SKILL.md": skill("a")}


def test_a_file_in_place_of_the_folder_is_named(root):
    put(root, "A file.")

    with pytest.raises(ClientError, match="skills: it is not a folder"):
        pull(channel({"a": skill("a")}), root)


def test_pulls_at_the_same_time_take_turns(root):
    versions = [channel({f"s{n}": skill(f"s{n}", f"Version {v}.") for n in range(10)}) for v in range(4)]

    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(lambda source: pull(source, root), versions))

    assert [outcome.kept for outcome in outcomes] == [{}] * 4
    assert len({text.splitlines()[-1] for text in files_in(root).values()}) == 1


# Forks once for each step, and the child is killed just before its Nth call that changes the disk.
KILLED_PULLS = """
import itertools, json, os, pathlib, signal, sys
from adapters.client.channel_skills import filtered
from adapters.client.connection import Connection
from adapters.client.snapshots import ChannelSnapshot, Fetched
from adapters.client.pull import pull

old, new = ([filtered(Fetched.of(Connection('', ''), ChannelSnapshot(**each)))] for each in json.load(sys.stdin))
for step in itertools.count():
    root = pathlib.Path(str(step))
    pull(old, root)
    if not os.fork():
        calls = itertools.count()
        def before(event, arguments):
            if event in ("open", "os.rename", "os.remove", "os.rmdir", "os.mkdir") and next(calls) == step:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(before)
        pull(new, root)
        os._exit(0)
    if os.waitstatus_to_exitcode(os.wait()[1]) != -signal.SIGKILL:
        break
"""


def test_a_pull_killed_at_any_step_leaves_whole_skills_and_the_next_one_finishes(tmp_path):
    old = {"changed": skill("changed"), "gone": skill("gone", header=MANUAL)}
    new = {"changed": skill("changed", "New."), "new": skill("new", header=MANUAL)}
    last = {"changed": skill("changed", "Newer."), "new": skill("new", "Newer.")}
    copies = [
        {"scope": "#oncall", "channel": "#oncall", "version": "1"}
        | {"skills": [{"name": name, "text": text} for name, text in skills.items()]}
        for skills in (old, new)
    ]
    laptop = Laptop(tmp_path / "home")
    assert laptop.run(command=[sys.executable, "-c", KILLED_PULLS], stdin=json.dumps(copies)).stderr == ""

    roots = list(laptop.home.iterdir())
    assert len(roots) > 20
    for root in roots:
        assert {path.read_text() for path in root.rglob("SKILL.md")} <= {*old.values(), *new.values()}
        assert pull(channel(last), root).kept == {}
        assert files_in(root) == {f"{name}/SKILL.md": text for name, text in last.items()}
        assert sorted(os.listdir(root)) == [RECORD, "changed", "new"]
