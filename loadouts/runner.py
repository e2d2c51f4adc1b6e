"""Running a flow with its agents."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from types import FrameType

from loadouts.agent import Agent, Event
from loadouts.errors import ConfigError
from loadouts.flows import Flow, load_flow


class Runner:
    """Runs a flow. Agents fill its roles in order, or by name if their names are exactly those roles."""

    def __init__(
        self,
        flow: str | os.PathLike[str] | Flow,
        agents: Iterable[Agent],
        *,
        rounds: int | None = None,
        watch: Callable[[Event], None] | None = None,
    ) -> None:
        self._flow = flow if isinstance(flow, Flow) else load_flow(flow)
        self._agents = list(agents)
        self._rounds = rounds
        self._watch = watch
        name, roles, limit = self._flow.name, self._flow.roles, self._flow.rounds
        if len(self._agents) != len(roles):
            raise ConfigError(f"{name} takes {len(roles)} agents ({', '.join(roles)}), and got {len(self._agents)}.")
        if rounds is not None and not limit:
            raise ConfigError(f"{name} has no round limit to set: its run() has no `rounds` parameter.")
        if rounds is None and limit and limit.default is limit.empty:
            raise ConfigError(f"{name} needs a round limit. Set one (--rounds), or give its `rounds` a default.")
        if rounds is not None and rounds < 1:
            raise ConfigError(f"rounds is at least 1, not {rounds}.")
        if {agent.name for agent in self._agents} == set(roles):
            self._agents.sort(key=lambda agent: roles.index(agent.name))

    def run(self, task: str) -> str:
        """Runs the flow on a task, and returns its final text."""
        if not task.strip():
            raise ConfigError("The task is empty. Say what the agents should do.")
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._stopping_on_signals())
            stack.callback(self._stop)
            if self._watch:
                for agent in set(self._agents):
                    stack.enter_context(agent.watched(self._watch))
            result = self._flow.call(task, self._agents, self._rounds)
        return "" if result is None else str(result)

    def _stop(self) -> None:
        for agent in self._agents:
            agent.stop()

    @contextlib.contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """Stops the agents on a signal, which would not reach turns that a flow runs in threads."""

        def stop(number: int, _frame: FrameType | None) -> None:
            self._stop()
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if is_main else ()
        # A handler that the program set for itself stays.
        untouched = [n for n in numbers if signal.getsignal(n) in (signal.SIG_DFL, signal.default_int_handler)]
        before = {number: signal.signal(number, stop) for number in untouched}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
