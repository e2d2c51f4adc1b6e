"""`skills()` against what each real CLI lists to its model."""

import os
import random
import shutil
import warnings

import pytest

from loadouts import LoadoutWarning, skills
from tests.support.coding_machine import write, write_skill
from tests.support.paths import SHARED

CORPUS = SHARED / "corpus/skills"
UNLISTED = {"claude": set(), "codex": {"review-agent", "create-statusline"}, "pi": set()}
ROOTS = {
    "claude": ("home/.claude/skills", "project/.claude/skills", "project/app/.claude/skills"),
    "codex": ("home/.codex/skills", "home/.agents/skills", "project/.agents/skills", "project/app/.codex/skills"),
    "pi": ("home/.pi/agent/skills", "home/.agents/skills", "project/.agents/skills", "project/app/.pi/skills"),
}
HEADERS = {
    "twice": "description: A\ndescription: B",
    "other-key-twice": "description: A\nx: 1\nx: 2",
    "inner-key-twice": "description: A\nmetadata:\n  x: 1\n  x: 2",
    "plain-metadata": "description: A\nmetadata: text",
    "todo": "description: [TODO: describe]",
    "list": "description: [a, b]",
    "bracket": "description: [WIP] Do it",
    "hint": "description: A\nargument-hint: [a] [b]",
    "star": "description: *Bold* words",
    "quotes": 'description: "A" and "B"',
    "comment": "description: #oncall",
    "blank": "description: ' '",
    "number": "description: 503",
    "yes": "description: yes",
    "numeric-name": "name: 503\ndescription: A",
    "null-name": "name: null\ndescription: A",
    "aliased": "name: &n aliased\ndescription: *n",
    "stray": "description: A\nA stray line",
}

pytestmark = pytest.mark.parametrize("backend", ROOTS)


def assert_agreement(machine, backend):
    found = skills(backend)
    listed = machine.turn(backend).listed
    manual = {s.name for s in found if s.path and b"\ndisable-model-invocation: true" in s.path.read_bytes()}
    assert {skill.name for skill in found} - UNLISTED[backend] - (set() if backend == "codex" else manual) == listed
    assert [skill.name for skill in skills(backend)] == [skill.name for skill in found], "it differs once it has run"
    with warnings.catch_warnings(action="error", category=LoadoutWarning):
        assert machine.turn(backend, skills=tuple(skill.name for skill in found)).listed == listed
    return listed


def test_on_100_real_skills(machine, backend):
    if not CORPUS.is_dir():
        pytest.skip(f"needs a corpus of skills at {CORPUS}")
    for number, path in enumerate(random.Random(4).sample(sorted(CORPUS.rglob("SKILL.md")), 100)):
        folder = machine.root / ROOTS[backend][number % len(ROOTS[backend])] / path.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / "SKILL.md")
    os.chdir(machine.project / "app")
    assert len(assert_agreement(machine, backend)) > 90


def test_on_a_tree_of_awkward_skills(machine, backend):
    for number, root in enumerate(ROOTS[backend]):
        write_skill(machine.root / root / f"plain-{number}")
        write_skill(machine.root / root / "everywhere")
    root = machine.root / ROOTS[backend][0]
    write_skill(root / "db", name="db-failover")
    write_skill(root / ".hidden", name="hidden")
    for name in ("clear", "Synced", "anthropic-skills"):
        write_skill(root / name)
    write_skill(root / "two words")
    write_skill(root / "titled", name="A Title")
    write_skill(root / "group/deep")
    write_skill(root / "plain-0/inner")
    write_skill(root / "1/2/3/4/5/6/too-deep")
    write_skill(root / "long", name="n" * 65)
    write_skill(machine.root / ".claude/skills/above-the-repository")
    write_skill(machine.root / ".agents/skills/above-the-repository")
    header = "---\nname: {}\ndescription: {}\n---\nGo.\n"
    write(root / "bom/SKILL.md", "\ufeff" + header.format("bom", "Has a mark."))
    write(root / "crlf/SKILL.md", header.format("crlf", "From Windows.").replace("\n", "\r\n"))
    write(root / "colon/SKILL.md", header.format("colon", "Restart. Trigger: stuck"))
    write(root / "hash/SKILL.md", header.format("hash", "Post in #oncall"))
    write(root / "folded/SKILL.md", header.format("folded", ">\n  Two\n  lines."))
    for name, fields in HEADERS.items():
        write(root / name / "SKILL.md", f"---\n{fields}\n---\nGo.\n")
    write(root / "dots/SKILL.md", "---\ndescription: Closed with dots.\n...\nGo.\n")
    write(root / "latin/SKILL.md", "").write_bytes(header.format("latin", "Café").encode("latin-1"))
    write(root / "latin-late/SKILL.md", "").write_bytes(b"---\ndescription: A\n---\n" + b"Go.\n" * 20_000 + b"\xe9")
    write(root / "nameless/SKILL.md", "---\ndescription: No name.\n---\nGo.\n")
    write(root / "undescribed/SKILL.md", "---\nname: undescribed\n---\nGo.\n")
    write(root / "headless/SKILL.md", "Only a body.\n")
    write(root / "unclosed/SKILL.md", "---\nname: unclosed\n")
    write(root / "lower/skill.md", header.format("lower", "Lower case."))
    write(root / "loose.md", header.format("loose", "A loose file."))
    (root / "linked-folder").symlink_to(write_skill(machine.root / "store/linked-folder"))
    (root / "linked-file").mkdir()
    (root / "linked-file/SKILL.md").symlink_to(write_skill(machine.root / "store/linked-file") / "SKILL.md")
    (root / "dangling").symlink_to("nowhere")
    (root / "self").symlink_to("self")
    write(machine.home / ".claude/commands/old.md", "An old command.")
    write(machine.project / ".claude/commands/ns/old.md", "Another.")
    if backend == "pi":
        write_skill(machine.root / "package/skills/packaged")
        write_skill(machine.root / "more/from-settings")
        settings = {"packages": [str(machine.root / "package")], "skills": [str(machine.root / "more"), "!folded"]}
        write(machine.home / ".pi/agent/settings.json", settings)
    else:
        machine.install_plugin("kit", "tool", backend=backend, files={"commands/old.md": header.format("old", "Old.")})
    os.chdir(machine.project / "app")

    assert {"plain-0", "plain-2", "crlf", "linked-folder"} <= assert_agreement(machine, backend)


def test_with_a_relocated_home(machine, backend):
    variable, usual = {
        "claude": ("CLAUDE_CONFIG_DIR", ".claude"),
        "codex": ("CODEX_HOME", ".codex"),
        "pi": ("PI_CODING_AGENT_DIR", ".pi/agent"),
    }[backend]
    machine.install(backend, "moved")
    os.environ[variable] = str((machine.home / usual).rename(machine.root / "elsewhere"))
    machine.install(backend, "left-behind")
    assert assert_agreement(machine, backend) & {"moved", "left-behind"} == {"moved"}
