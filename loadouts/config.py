"""An agent's settings, checked when they are made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

from loadouts.backends import CLAUDE, CODEX, PI, Backend
from loadouts.discovery import Folder, folder_paths
from loadouts.errors import ConfigError
from loadouts.skill import skill_names

Permission = Literal["read", "edit", "full"]


@dataclass(frozen=True)
class AgentConfig:
    """An agent's settings. It gets exactly the `skills` named. None for skills, model or effort lets the CLI pick."""

    backend: ClassVar[Backend]

    model: str | None = None
    effort: str | None = None
    permission: Permission = "edit"
    skills: tuple[str, ...] | None = None
    extra_skills: Sequence[Folder] = ()
    timeout_s: float | None = 3600

    def __post_init__(self) -> None:
        if self.skills is not None:
            object.__setattr__(self, "skills", skill_names(self.skills))
        object.__setattr__(self, "extra_skills", folder_paths(self.extra_skills))
        if self.model is not None and not (self.model.strip() and self.model.isprintable() and self.model[0] != "-"):
            raise ConfigError(f"{self.model!r} is not a model's name. For example: {self.backend.example_model}.")
        if self.effort is not None and self.effort not in self.backend.efforts:
            efforts = ", ".join(self.backend.efforts)
            raise ConfigError(f"{self.backend.title} has no effort called {self.effort!r}. Use one of: {efforts}.")
        if self.permission not in get_args(Permission):
            raise ConfigError(f"permission is read, edit or full, not {self.permission!r}.")
        if self.timeout_s is not None and not self.timeout_s > 0:
            raise ConfigError(f"timeout_s is a number of seconds above 0, or None, not {self.timeout_s!r}.")


@dataclass(frozen=True)
class ClaudeCodeAgentConfig(AgentConfig):
    backend = CLAUDE


@dataclass(frozen=True)
class CodexAgentConfig(AgentConfig):
    backend = CODEX


@dataclass(frozen=True)
class PiAgentConfig(AgentConfig):
    """The settings of a pi agent, whose `model` is spelled `provider/model`."""

    backend = PI
