"""The connected channel's skills, made ready for coding agents."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from adapters.api.client import ChannelSkill, ClientError, Filtered, connected, in_folders
from adapters.api.installed import pulled_folders
from adapters.api.pull import pull
from adapters.cli.output import say, warn
from loadouts.choices import Choice


@contextmanager
def channel_folders(agents: Collection[Choice]) -> Iterator[dict[Path, str]]:
    """The folder of each of the channel's skills, and that channel."""
    with ExitStack() as stack:
        found: Sequence[ChannelSkill] = ()
        try:
            if source := _fetch(agents):
                found = stack.enter_context(in_folders(source))
        except ClientError as error:
            # A lapsed connection stops only the agents whose loadouts name one of its skills.
            warn(f"Channel skills are left out, but for those that were pulled. {error}")
        yield {skill.path: skill.channel for skill in found}


def _fetch(agents: Collection[Choice]) -> Filtered | None:
    if (channel := connected()) is None:
        return None
    source, stale = channel
    for name, cause in source.skipped.items():
        if any(agent.skills is None or name in agent.skills for agent in agents):
            warn(f"The skill {name} of {source.channel} is not passed on: {cause}")
    if stale:
        warn(f"The skills of {source.channel} may be out of date. {stale}")
    else:
        for root in pulled_folders(source, (agent.backend for agent in agents)):
            _follow(source, root)
    return source


def _follow(source: Filtered, root: Path) -> None:
    """A CLI prefers an installed skill to an extra one, so what was pulled must be as the channel has it now."""
    try:
        outcome = pull(source, root, withheld=source.skills)
    except ClientError as error:
        warn(f"The skills that were pulled into {root} may be out of date. {error}")
        return
    for what, names in (("Updated", outcome.updated), ("Removed", outcome.removed)):
        if names:
            say(f"{what} in {root}, to follow {source.channel}: {', '.join(names)}", err=True)
