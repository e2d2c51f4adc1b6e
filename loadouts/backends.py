"""The table of coding CLIs: where each keeps its skills, and what it can be told."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from loadouts.errors import ConfigError, NoChoiceError


@dataclass(frozen=True)
class Backend:
    name: str  # also its command
    title: str
    no_choice: str = ""  # why it cannot be held to a loadout
    package: str = ""  # on npm
    example_model: str = ""
    efforts: tuple[str, ...] = ()
    default_home: str = ""
    home_variable: str = ""
    yours: tuple[str, ...] = ()  # inside its home, unless it starts with ~
    project: tuple[str, ...] = ()  # in the working folder and its parents
    project_here: tuple[str, ...] = ()  # in the working folder only
    builtins: Mapping[str, str] = field(default_factory=dict)
    unlisted_builtins: tuple[str, ...] = ()  # a prompt can call them, though the CLI leaves them off its lists
    model_only_builtins: tuple[str, ...] = ()  # the model is told of them, but a prompt cannot call them
    reserved_folders: tuple[str, ...] = ()  # names that it does not take for a skill's, in any letter case
    commands: tuple[str, ...] = ()  # its own that are not skills, though a skill of that name would take their place

    @property
    def offers_choice(self) -> bool:
        return not self.no_choice

    @property
    def own_names(self) -> frozenset[str]:
        return frozenset({*self.builtins, *self.unlisted_builtins, *self.reserved_folders, *self.commands})

    @property
    def home(self) -> Path:
        return Path(os.path.expanduser(os.environ.get(self.home_variable) or self.default_home)).absolute()

    @property
    def user_folders(self) -> list[Path]:
        return [self.home / Path(folder).expanduser() for folder in self.yours]


CLAUDE = Backend(
    "claude",
    "Claude Code",
    package="@anthropic-ai/claude-code",
    example_model="claude-opus-5",
    efforts=("low", "medium", "high", "xhigh", "max"),
    default_home="~/.claude",
    home_variable="CLAUDE_CONFIG_DIR",
    yours=("skills",),
    project=(".claude/skills",),
    builtins={
        "claude-api": "Reference for the Claude API and its SDKs",
        "code-review": "Review a diff or a pull request for bugs",
        "dataviz": "Design charts and dashboards",
        "fewer-permission-prompts": "Allow the read-only commands that you use most",
        "init": "Write a CLAUDE.md for this project",
        "keybindings-help": "Change keyboard shortcuts",
        "loop": "Repeat a prompt at an interval",
        "plugin-authoring": "Write a plugin for Claude Code",
        "run": "Start this project's app and try a change",
        "security-review": "Review pending changes for security faults",
        "simplify": "Tidy changed code, keeping its behaviour",
        "update-config": "Change Claude Code's settings",
        "workflow-authoring": "Write a script for the Workflow tool",
    },
    unlisted_builtins=("batch", "debug", "deep-research", "doctor", "run-skill-generator", "verify"),
    model_only_builtins=("keybindings-help",),
    reserved_folders=("synced", "anthropic-skills"),
    commands=(
        *("agents", "auto-mode-setup", "autocompact", "clear", "color", "compact", "config", "context", "effort"),
        *("fast", "focus", "goal", "heapdump", "insights", "list-agents", "mcp", "model", "output-style", "recap"),
        *("reload-plugins", "reload-skills", "rename", "team-onboarding", "usage"),
    ),
)
CODEX = Backend(
    "codex",
    "Codex",
    package="@openai/codex",
    example_model="gpt-5.5",
    efforts=("none", "minimal", "low", "medium", "high", "xhigh", "max"),
    default_home="~/.codex",
    home_variable="CODEX_HOME",
    yours=("skills", "~/.agents/skills"),
    project=(".agents/skills", ".codex/skills"),
    builtins={
        "create-statusline": "Make a status line for Codex",
        "imagegen": "Make or edit pictures",
        "openai-docs": "Answer from OpenAI's documentation",
        "review-agent": "Review a change without editing it",
        "skill-creator": "Write or update a skill",
        "skill-installer": "Install skills from a list or a repository",
    },
    unlisted_builtins=("match-settings-to-the-task",),
)
PI = Backend(
    "pi",
    "pi",
    package="@mariozechner/pi-coding-agent",
    example_model="anthropic/claude-opus-5",
    efforts=("off", "minimal", "low", "medium", "high", "xhigh"),
    default_home="~/.pi/agent",
    home_variable="PI_CODING_AGENT_DIR",
    yours=("skills", "~/.agents/skills"),
    project=(".agents/skills",),
    project_here=(".pi/skills",),
)
BACKENDS: Mapping[str, Backend] = {
    backend.name: backend
    for backend in (
        CLAUDE,
        CODEX,
        PI,
        Backend("kimi", "Kimi", no_choice="`kimi web` loads every skill that it finds"),
        Backend(
            "opencode",
            "opencode",
            no_choice="the user's own settings can overrule a list given for one run",
            builtins={"customize-opencode": "Change opencode's settings"},
        ),
        Backend("mimo", "mimo", no_choice="it has no known way to switch a skill off for one run"),
    )
}


def backend_with_choice(name: str) -> Backend:
    usable = ", ".join(backend.name for backend in BACKENDS.values() if backend.offers_choice)
    backend = BACKENDS.get(name)
    if backend is None:
        raise ConfigError(f"There is no backend called {name!r}. Use one of: {usable}.")
    if not backend.offers_choice:
        raise NoChoiceError(f"{name} offers no choice of skills: {backend.no_choice}. Use one of: {usable}.")
    return backend
