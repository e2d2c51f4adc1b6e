"""What a driver is given for one turn: the settings, a scratch folder, and a way to start its CLI."""

import shutil
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from loadouts.backends import Backend
from loadouts.config import AgentConfig
from loadouts.discovery import extras, files
from loadouts.drivers.child import Child
from loadouts.errors import CliMissingError, LoadoutWarning, TurnError
from loadouts.skill import Skill

EventKind = Literal["start", "text", "tool", "end"]

_TELLING_ARGUMENTS = ("skill", "command", "file_path", "path", "pattern", "description", "url", "query")


@dataclass(eq=False)
class CliTurn:
    config: AgentConfig
    prompt: str  # empty for a check, which ends before the model is asked
    session: str | None  # the conversation to resume; the driver sets it as soon as there is one
    where: Path
    scratch: Path
    tell: Callable[[EventKind, str], None]
    stopped_by: TurnError | None = field(default=None, init=False)
    child: Child | None = field(default=None, init=False)

    def start(self, arguments: Sequence[str], variables: Mapping[str, str] | None = None) -> Child:
        command = command_of(self.config.backend)
        try:
            self.child = Child([command, *arguments], self.where, variables or {})
        except OSError as error:
            raise self.failure(f"{command} cannot be started: {error.strerror}.") from error
        if self.stopped_by:
            raise self.stopped_by
        return self.child

    def stop(self, cause: TurnError) -> None:
        self.stopped_by = self.stopped_by or cause
        if self.child:
            self.child.kill()

    def failure(self, cause: str) -> TurnError:
        return self.stopped_by or TurnError(f"{self.config.backend.title}'s turn failed: {cause}")

    def warn(self, message: str) -> None:
        warnings.warn(message, LoadoutWarning, stacklevel=2)

    def tell_of_tool(self, name: str, arguments: object) -> None:
        given = files.table(arguments)
        self.tell("tool", f"{name} {next((given[key] for key in _TELLING_ARGUMENTS if key in given), '')}".strip())

    def options(self, *, model: str, effort: str) -> list[str]:
        """The model and the effort, under the options that this CLI has for them."""
        pairs = ((model, self.config.model), (effort, self.config.effort))
        return [word for option, value in pairs if value for word in (option, value)]

    def extras(self, installed: Iterable[Skill]) -> list[Skill]:
        """All the extra skills on offer. `wants` says which of them the agent gets."""
        return extras(self.config.backend, self.config.extra_skills, installed, self.config.skills)

    def wants(self, name: str) -> bool:
        return self.config.skills is None or name in self.config.skills

    def copy(self, folder: Path, to: Path, *, without: Iterable[Path | None] = ()) -> Path:
        """Copies a folder. A link will not do: Codex skips a linked SKILL.md, and Claude may edit what it is given."""
        left_out = set(without)

        def ignore(parent: str, names: list[str]) -> list[str]:
            here = Path(parent)
            loops = {here.resolve(), *here.resolve().parents, *(path.resolve() for path in here.parents)}
            return [
                name
                for name in names
                if name == ".git" or (path := here / name) in left_out or not path.exists() or path.resolve() in loops
            ]

        try:
            return shutil.copytree(folder, to, ignore=ignore)
        except OSError as error:
            raise self.failure(f"{folder} cannot be copied for it: {error}") from error


def command_of(backend: Backend) -> str:
    if command := shutil.which(backend.name):
        return command
    raise CliMissingError(
        f"{backend.title} is not installed: `{backend.name}` was not found on PATH. "
        f"Install it with `npm install -g {backend.package}`."
    )


def as_plain_text(prompt: str) -> str:
    """The prompt behind a few words, since a CLI expands a leading `/name` before any rule applies."""
    return f"The user's message follows.\n\n{prompt}"
