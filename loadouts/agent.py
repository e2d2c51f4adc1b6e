"""Agents, and the conversations that they hold."""

import contextlib
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from loadouts.backends import backend_with_choice
from loadouts.config import AgentConfig, ClaudeCodeAgentConfig, CodexAgentConfig, PiAgentConfig
from loadouts.drivers import claude, codex, pi
from loadouts.drivers.turn import CliTurn, EventKind, command_of
from loadouts.errors import ConfigError, TurnError, TurnTimeoutError


@dataclass(frozen=True, slots=True)
class Event:
    """Progress: a turn starts (`text` is its prompt), the agent speaks or uses a tool, the turn ends (its answer)."""

    agent: "Agent"
    kind: EventKind
    text: str


class Agent:
    """A coding CLI with its settings. Each call is a fresh conversation, in the working directory."""

    config_type: ClassVar[type[AgentConfig]]
    _drive: ClassVar["staticmethod[[CliTurn], str]"]

    def __init__(self, config: AgentConfig, name: str | None = None) -> None:
        if not isinstance(config, self.config_type):
            raise ConfigError(f"{type(self).__name__} takes a {self.config_type.__name__}, not {config!r}.")
        self.config = config
        self.name = name or config.backend.name
        self._watchers: list[Callable[[Event], None]] = []
        self._turns: set[CliTurn] = set()

    def __call__(self, prompt: str) -> str:
        return self.new()(prompt)

    def new(self, *, read_only: bool = False) -> "Conversation":
        """A new conversation. With `read_only`, it has the permission `read`, whatever the agent's own is."""
        return Conversation(self, read_only=read_only)

    def check(self) -> None:
        """Raise now if the CLI is missing or cannot take the loadout, rather than midway through a flow."""
        command_of(self.config.backend)
        if self.config.skills is not None:
            with self._turn(self.config, "", None, Path.cwd()) as turn:
                self._drive(turn)

    @contextlib.contextmanager
    def watched(self, watcher: Callable[[Event], None]) -> Iterator[None]:
        self._watchers.append(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    def stop(self) -> None:
        """End the turns that are running, from any thread. Each raises `TurnError`."""
        for turn in list(self._turns):
            turn.stop(TurnError(f"{self.name}'s turn was stopped."))

    def _tell(self, kind: EventKind, text: str) -> None:
        for watcher in tuple(self._watchers):
            watcher(Event(self, kind, text))

    @contextlib.contextmanager
    def _turn(self, config: AgentConfig, prompt: str, session: str | None, where: Path) -> Iterator[CliTurn]:
        """A turn for the block. However that ends, nothing of the turn is left running or on disk."""
        limit = min(config.timeout_s or threading.TIMEOUT_MAX, threading.TIMEOUT_MAX)
        late = TurnTimeoutError(f"{self.name}'s turn timed out after {limit:g} s, and was stopped.")
        with tempfile.TemporaryDirectory(prefix="loadout-") as scratch:
            turn = CliTurn(config, prompt, session, where, Path(scratch), self._tell)
            timer = threading.Timer(limit, turn.stop, [late])
            timer.daemon = True
            self._turns.add(turn)
            try:
                timer.start()
                yield turn
            finally:
                timer.cancel()
                self._turns.remove(turn)
                if turn.child:
                    turn.child.close()


class Conversation:
    """A series of turns that the agent remembers; call it for each. It stays in the directory where it was opened."""

    def __init__(self, agent: Agent, *, read_only: bool = False) -> None:
        self._agent = agent
        self._read_only = read_only
        self._where = Path.cwd()
        self._session: str | None = None
        self._one_at_a_time = threading.Lock()

    def __call__(self, prompt: str) -> str:
        if not isinstance(prompt, str) or not prompt.strip():
            raise ConfigError(f"A prompt is text that is not empty, not {prompt!r}.")
        config = replace(self._agent.config, permission="read") if self._read_only else self._agent.config
        with self._one_at_a_time, self._agent._turn(config, prompt, self._session, self._where) as turn:
            turn.tell("start", prompt)
            try:
                answer = self._agent._drive(turn)
            finally:
                self._session = turn.session
        turn.tell("end", answer)
        return answer


class ClaudeCodeAgent(Agent):
    config_type = ClaudeCodeAgentConfig
    _drive = staticmethod(claude.run)


class CodexAgent(Agent):
    config_type = CodexAgentConfig
    _drive = staticmethod(codex.run)


class PiAgent(Agent):
    config_type = PiAgentConfig
    _drive = staticmethod(pi.run)


_AGENTS: Mapping[str, type[Agent]] = {
    kind.config_type.backend.name: kind for kind in (ClaudeCodeAgent, CodexAgent, PiAgent)
}


def make_agent(backend: str, *, name: str | None = None, **settings: Any) -> Agent:
    """An agent of the backend with that name. `settings` are its config's fields."""
    kind = _AGENTS[backend_with_choice(backend).name]
    return kind(kind.config_type(**settings), name)
