import dataclasses
import os

import pytest

from loadouts import (
    BACKENDS,
    ClaudeCodeAgent,
    ClaudeCodeAgentConfig,
    CodexAgentConfig,
    ConfigError,
    LoadoutWarning,
    NoChoiceError,
    UnknownSkillError,
    leaving,
    make_agent,
    skills,
)
from tests.support.coding_machine import USER_SKILLS, write, write_skill


def own(backend, **how):
    return {skill.name: skill.source for skill in skills(backend, **how) if skill.source != "builtin"}


def test_a_skill_comes_with_its_description_its_source_and_its_file(bare):
    bare.install("claude", "mine", "shared")
    for name in ("ours", "shared"):
        write_skill(bare.project / ".claude/skills" / name)
    (bare.project / "src").mkdir()
    os.chdir(bare.root)

    found = {skill.name: skill for skill in skills("claude", where=bare.project / "src")}

    assert (found["ours"].description, found["ours"].source) == ("About ours.", "project")
    assert found["shared"].path == bare.home / ".claude/skills/shared/SKILL.md"
    assert (found["code-review"].source, found["code-review"].path) == ("builtin", None)


def test_leaving_names_the_rest_built_ins_included(bare):
    bare.install("claude", "keep", "other")
    assert leaving("claude", ("keep", "run")) == sorted({"other", *BACKENDS["claude"].builtins} - {"run"})
    assert leaving("codex", ()) == sorted(BACKENDS["codex"].builtins)
    assert leaving("claude", None) == []


def test_a_skill_asked_for_by_its_alias_is_answered_with_the_name_that_claude_uses(bare):
    write_skill(bare.home / ".claude/skills/pg", name="failover")
    with pytest.raises(UnknownSkillError, match="Nearest: pg"):
        leaving("claude", ("failover",))


@pytest.mark.parametrize("backend", USER_SKILLS)
def test_broken_files_and_loops_of_links_hide_nothing_else(bare, backend):
    root = bare.home / USER_SKILLS[backend]
    bare.install(backend, "a-first", "z-last")
    write(root / "binary/SKILL.md", "").write_bytes(bytes(range(256)))
    write(root / "bomb/SKILL.md", "---\na: &a [x, x]\nb: [*a, *a]\ndescription: " + "[" * 5000 + "\n---\n")
    (root / "folder/SKILL.md").mkdir(parents=True)
    (root / "pipe").mkdir()
    os.mkfifo(root / "pipe/SKILL.md")
    (root / "self").symlink_to("self")
    (root / "up").symlink_to(root)
    (root.parent / "commands").mkdir()
    (root.parent / "commands/again").symlink_to(".")
    (bare.project / "again").symlink_to(".")
    write(root.parent / "settings.json", '{"enabledPlugins": 3, "packages": [7, {}], "skills": {')
    found = own(backend)
    assert found.keys() >= {"a-first", "z-last"}
    assert len(found) <= 4


def test_a_numeric_name_is_text(bare):
    write(bare.home / ".codex/skills/errors/SKILL.md", "---\nname: 503\ndescription: >\n  Two\n  lines.\n---\n")
    assert ("503", "Two lines.") in [(skill.name, skill.description) for skill in skills("codex")]


def test_claude_plugins_from_a_remote_marketplace_count_while_they_are_enabled(bare):
    cache = bare.home / ".claude/plugins/cache"
    installs = {f"{name}@hub": [{"installPath": str(cache / name)}] for name in ("on", "off")}
    for name in ("on", "off"):
        write_skill(cache / name / "skills/tool")
    write(cache.parent / "installed_plugins.json", {"version": 2, "plugins": installs})
    write(bare.home / ".claude/settings.json", {"enabledPlugins": dict.fromkeys(installs, True)})
    write(bare.project / ".claude/settings.local.json", {"enabledPlugins": {"off@hub": False}})
    assert own("claude") == {"on:tool": "plugin"}


def test_an_extra_skill_never_displaces_one_that_the_user_installed(bare):
    bare.install("claude", "same", "edited")
    for name in ("same", "new"):
        write_skill(bare.root / "extra" / name)
    write_skill(bare.root / "extra/edited", body="Something else.")
    with pytest.warns(LoadoutWarning, match="'edited' is passed over") as reports:
        found = own("claude", extra_skills=[bare.root / "extra"])
    assert found == {"same": "user", "edited": "user", "new": "extra"}
    assert len(reports) == 1


@pytest.mark.parametrize("backend", ["kimi", "opencode", "mimo"])
def test_a_backend_that_offers_no_choice_says_so(backend):
    for ask in (lambda: skills(backend), lambda: leaving(backend, ()), lambda: make_agent(backend, skills=())):
        with pytest.raises(NoChoiceError, match=f"{backend} offers no choice of skills"):
            ask()


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: ClaudeCodeAgentConfig(skills="run"), r"not a bare string. Write \('run',\)"),
        (lambda: leaving("claude", "run"), "not a bare string"),
        (lambda: ClaudeCodeAgentConfig(skills=("run", 3)), "each a string"),
        (lambda: ClaudeCodeAgentConfig(extra_skills="folder"), "a tuple of folders"),
        (lambda: ClaudeCodeAgentConfig(effort="turbo"), "Use one of: low, medium"),
        (lambda: ClaudeCodeAgentConfig(permission="root"), "read, edit or full"),
        (lambda: ClaudeCodeAgentConfig(model="--bare"), "not a model's name"),
        (lambda: ClaudeCodeAgentConfig(timeout_s=0), "above 0"),
        (lambda: ClaudeCodeAgent(CodexAgentConfig()), "takes a ClaudeCodeAgentConfig"),
        (lambda: make_agent("claude")(" "), "not empty"),
        (lambda: skills("clod"), "Use one of: claude, codex, pi"),
        (lambda: skills("claude", where="nowhere"), "nowhere is not a folder"),
        (lambda: skills("claude", extra_skills=["nowhere"]), "nowhere is not a folder"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(bare, attempt, cause):
    with pytest.raises(ConfigError, match=cause):
        attempt()


def test_a_config_cannot_be_changed_even_through_the_list_that_it_was_given():
    names = ["run"]
    config = ClaudeCodeAgentConfig(skills=names)
    names.append("loop")
    assert config.skills == ("run",)
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.skills = None
