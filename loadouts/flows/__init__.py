"""Flows: a function `run(task, agent, …)`, whose parameters name its agents."""

import inspect
import os
import runpy
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from loadouts.agent import Agent
from loadouts.errors import ConfigError
from loadouts.flows import rlar

_OFFICIAL = {"official/rlar": rlar.run}
_SHAPE = "Define `def run(task, actor, reviewer):`, with one parameter for each agent."


@dataclass(frozen=True)
class Flow:
    name: str  # official/…, or the file's real path
    roles: tuple[str, ...]
    rounds: inspect.Parameter | None
    run: Callable[..., object]

    def call(self, task: str, agents: Sequence[Agent], rounds: int | None) -> object:
        """Runs the flow. Each value goes to the parameter of its name, wherever that stands."""
        given = inspect.signature(self.run).bind_partial(task)
        given.arguments.update(zip(self.roles, agents, strict=True))
        if rounds is not None:
            given.arguments["rounds"] = rounds
        given.apply_defaults()
        return self.run(*given.args, **given.kwargs)


def load_flow(flow: str | os.PathLike[str]) -> Flow:
    """An official flow by its name, or the user's own by its path. Loading a file runs its top level."""
    name = os.fspath(flow)
    run: object = _OFFICIAL.get(name)
    if run is None:
        name = os.path.realpath(os.path.expanduser(name))
        if not os.path.isfile(name):
            raise ConfigError(f"There is no flow {os.fspath(flow)!r}. Give a Python file, or {', '.join(_OFFICIAL)}.")
        if (folder := os.path.dirname(name)) not in sys.path:
            sys.path.append(folder)  # last, so that a file beside the flow cannot hide a library
        try:
            run = runpy.run_path(name, run_name=Path(name).stem + "_flow").get("run")
        except Exception as error:
            raise ConfigError(f"The flow {name} cannot be loaded: {type(error).__name__}: {error}") from error
    if not callable(run) or inspect.iscoroutinefunction(run):
        raise ConfigError(f"The flow {name} has no plain function called run. {_SHAPE}")
    parameters = {
        each.name: each
        for each in inspect.signature(run).parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    first, *roles = [each.name for each in parameters.values() if each.kind <= each.POSITIONAL_OR_KEYWORD] or [""]
    roles = [role for role in roles if role != "rounds"]
    if first != "task" or not roles:
        raise ConfigError(f"The flow {name} does not take the task and then its agents. {_SHAPE}")
    for each in parameters.values():
        if each.name not in (first, *roles, "rounds") and each.default is each.empty:
            raise ConfigError(
                f"There is nothing to pass for `{each.name}` of the flow {name}. "
                "Give it a default or, if it is an agent, put it before the `*`."
            )
    return Flow(name, tuple(roles), parameters.get("rounds"), run)
