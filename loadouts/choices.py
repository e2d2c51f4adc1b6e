"""What was chosen on the agents sheet, remembered for each agent, flow and project. Nothing is kept in the project."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import BaseModel, ValidationError

from loadouts.agent import Agent, make_agent
from loadouts.backends import backend_with_choice
from loadouts.discovery.files import git_root
from loadouts.errors import ConfigError
from skills_store.disk.atomic import atomic_write
from skills_store.phrases import counted


@dataclass(frozen=True)
class AgentChoice:
    backend: str
    model: str | None = None
    effort: str | None = None
    skills: tuple[str, ...] | None = None

    @classmethod
    def parse(cls, text: str) -> "AgentChoice":
        """Reads `BACKEND[/MODEL][:EFFORT]`. A model's name may hold both marks: `pi/ollama/qwen3:8b:high`."""
        if "skills=" in text or "," in text:
            raise ConfigError(f"{text!r} is not BACKEND/MODEL:EFFORT. Skills are chosen with `skillbook agents`.")
        rest, colon, effort = text.strip().rpartition(":")
        if not colon or (effort and not effort.isalpha()):
            rest, effort = text.strip(), ""
        backend, _, model = rest.partition("/")
        return cls(backend_with_choice(backend).name, model or None, effort or None)

    @property
    def spelling(self) -> str:
        return self.backend + (f"/{self.model}" if self.model else "") + (f":{self.effort}" if self.effort else "")

    @property
    def loadout(self) -> str:
        if self.skills is None:
            return "every skill"
        return counted(len(self.skills), "skill") if self.skills else "no skills"

    def agent(self, name: str, **settings: Any) -> Agent:
        return make_agent(self.backend, name=name, model=self.model, effort=self.effort, skills=self.skills, **settings)


class _Record(BaseModel):
    project: str
    flow: str
    agents: dict[str, AgentChoice]


class Choices:
    """One flow's agents in one project, which is the git repository or else the folder."""

    def __init__(self, flow: str, where: Path) -> None:
        self.project = git_root(where) or where
        self._flow = flow
        key = hashlib.sha256(os.fsencode(f"{self.project}\0{flow}")).hexdigest()[:24]
        self._path = platformdirs.user_config_path("skillbook") / "agents" / f"{key}.json"

    def read(self) -> dict[str, AgentChoice]:
        try:
            agents = _Record.model_validate_json(self._path.read_text(encoding="utf-8-sig")).agents
            for role, choice in agents.items():
                choice.agent(role)
        except FileNotFoundError:
            return {}
        except (OSError, ValueError) as error:
            # Carrying on without them would give an agent every skill.
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise ConfigError(
                f"The agents saved in {self._path} cannot be read ({cause}). Mend or delete it."
            ) from error
        return agents

    def remember(self, role: str, choice: AgentChoice) -> None:
        choice.agent(role)  # what could not run is not kept
        record = _Record(project=str(self.project), flow=self._flow, agents=self.read() | {role: choice})
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(self._path, mode=0o600) as file:
                file.write(record.model_dump_json(indent=2).encode())
        except OSError as error:
            raise ConfigError(f"The choice cannot be saved in {self._path.parent}: {error.strerror}.") from error
