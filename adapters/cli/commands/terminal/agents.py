"""`skillbook agents` and `skillbook exec`: set up a flow's coding agents, and run it."""

import contextlib
import sys
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.cli.output import BAD_USAGE, exit_on, fail, say, warn

if TYPE_CHECKING:
    from loadouts import Event
    from loadouts.choices import AgentChoice
    from loadouts.flows import Flow

commands = typer.Typer()

_DEFAULT_FLOW = "official/rlar"
_FLOW_HELP = "official/rlar, or the path of a Python file."
_INTERRUPTED = 130


@commands.command("agents")
def agents(flow: Annotated[str, typer.Argument(help=_FLOW_HELP)] = _DEFAULT_FLOW) -> None:
    """Choose the backend, model and skills of a flow's coding agents, for this project."""
    from adapters.cli.commands.terminal.channel_folders import channel_folders
    from loadouts import BACKENDS
    from loadouts.choices import AgentChoice, Choices

    with _reported():
        loaded = _load(flow)
        choices = Choices(loaded.name, Path.cwd())
        choices.read()  # a damaged file is reported before the sheet takes the screen
        if sys.stdin.isatty() and sys.stdout.isatty():
            from loadouts.sheet.app import Sheet

            with channel_folders([AgentChoice(name) for name, row in BACKENDS.items() if row.offers_choice]) as found:
                Sheet(loaded, choices, found.extra, found.installed).run()
        saved = choices.read()
    for role in loaded.roles:
        choice = saved.get(role)
        names = f": {', '.join(choice.skills)}" if choice and choice.skills else ""
        say(f"{role}: {choice.spelling} · {choice.loadout}{names}" if choice else f"{role}: not set up")


@commands.command("exec")
def execute(
    task: Annotated[str, typer.Argument(help="What to do; - reads it from stdin.")],
    flow: Annotated[str, typer.Option("--flow", "-f", help=_FLOW_HELP)] = _DEFAULT_FLOW,
    agent: Annotated[
        list[str] | None,
        typer.Option("--agent", "-a", help="BACKEND/MODEL:EFFORT, once for each agent. Default: as on the sheet."),
    ] = None,
    permission: Annotated[
        str, typer.Option(help="What the agents may do: read, edit or full. The default flow's reviewer only reads.")
    ] = "edit",
    rounds: Annotated[int | None, typer.Option(help="The flow's round limit.")] = None,
    timeout: Annotated[float, typer.Option(help="Seconds that one turn may take.")] = 3600,
) -> None:
    """Run a flow of coding agents here. Progress goes to stderr, and the result to stdout."""
    from adapters.cli.commands.terminal.channel_folders import channel_folders
    from loadouts import Runner

    with _reported():
        loaded = _load(flow)
        cast = _cast(loaded, agent or [])
        task = _piped_task() if task == "-" else task
        with channel_folders(cast.values()) as found:
            settings = {"permission": permission, "timeout_s": timeout, "extra_skills": tuple(found.extra)}
            team = [found.renamed_in(choice).agent(role, **settings) for role, choice in cast.items()]
            runner = Runner(loaded, team, rounds=rounds, watch=_Progress(cast))
            say(runner.run(task))


def _load(flow: str) -> "Flow":
    """Loads the flow. It may import the user's `adapters`, `app` or `state`, so ours cannot be imported afterwards."""
    from loadouts.flows import load_flow

    sys.path[:] = [folder for folder in sys.path if folder != str(Path(__file__).parents[4])]
    for name in [name for name in sys.modules if name.partition(".")[0] in ("adapters", "app", "state")]:
        del sys.modules[name]
    return load_flow(flow)


def _piped_task() -> str:
    if not sys.stdin:
        return ""
    try:
        return sys.stdin.buffer.read().decode(sys.stdin.encoding).removeprefix("\ufeff")
    except UnicodeDecodeError:
        fail(f"The task on stdin is not {sys.stdin.encoding.upper()} text. Save it with that encoding.", BAD_USAGE)


def _cast(flow: "Flow", spellings: list[str]) -> "dict[str, AgentChoice]":
    """The agent for each role. `-a` gives its backend, model and effort; its skills come only from the sheet."""
    from loadouts.choices import AgentChoice, Choices

    saved = Choices(flow.name, Path.cwd()).read()
    if not spellings and saved.keys() >= set(flow.roles):
        return {role: saved[role] for role in flow.roles}
    given = [AgentChoice.parse(spelling) for spelling in spellings]
    if len(given) != len(flow.roles):
        fail(
            f"{flow.name} needs -a once for each of its agents ({', '.join(flow.roles)}), such as "
            f"-a claude/claude-opus-5:high. Or set them all up with `skillbook agents {flow.name}`, and give no -a.",
            BAD_USAGE,
        )
    cast = dict(zip(flow.roles, given, strict=True))
    for role, choice in cast.items():
        if (kept := saved.get(role)) and kept.skills is not None:
            if kept.backend == choice.backend:
                cast[role] = replace(choice, skills=kept.skills)
            else:
                warn(f"{role}'s skills were chosen for {kept.backend}, so on {choice.backend} it has every skill.")
    return cast


@contextlib.contextmanager
def _reported() -> Iterator[None]:
    from loadouts import ConfigError, LoadoutError, LoadoutWarning

    with warnings.catch_warnings(), exit_on(LoadoutError, bad_usage=(ConfigError,)):
        warn_once = cache(warn)
        warnings.simplefilter("always", LoadoutWarning)
        warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
        try:
            yield
        except KeyboardInterrupt:
            fail("Stopped.", _INTERRUPTED)


class _Progress:
    def __init__(self, cast: "dict[str, AgentChoice]") -> None:
        self._cast = cast
        self._started: dict[str, float] = {}
        self._width = max(map(len, cast))

    def __call__(self, event: "Event") -> None:
        name = event.agent.name
        match event.kind:
            case "start":
                self._started[name] = time.monotonic()
                lines = [f"▶ {self._cast[name].spelling} · {self._cast[name].loadout}"]
            case "tool":
                lines = [f"  · {' '.join(event.text.split())[:120]}"]
            case "text":
                lines = [f"  {line}" for line in event.text.strip().splitlines()]
            case "end":
                lines = [f"✔ {time.monotonic() - self._started[name]:.1f} s"]
        say("\n".join(f"{name:<{self._width}} {line}" for line in lines), err=True)
