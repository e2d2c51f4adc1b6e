"""The connected channels' skills, made ready for coding agents."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from adapters.cli.output import say, warn
from adapters.client import connections
from adapters.client.channel_skills import TemporarySkill, in_folders
from adapters.client.channels import Channels
from adapters.client.connection import ClientError
from adapters.client.installed import pulled_roots
from adapters.client.local_names import BUILT_IN
from adapters.client.record import pulled_into
from loadouts.backends import BACKENDS
from loadouts.choices import AgentChoice
from loadouts.discovery import everything
from skills_store.format.document import FILE_NAME
from skills_store.names import conforming


@dataclass(frozen=True, slots=True)
class ChannelFolders:
    extra: dict[Path, str]  # the folders made for this run, each with its skill's channel
    _channels: Channels
    _roots: Sequence[Path]

    def renamed_in(self, choice: AgentChoice) -> AgentChoice:
        """The choice with its skills' present names: a skill may have got its prefix after it was chosen."""
        sources, wanted = self._channels.named_beside(self._roots), choice.skills or ()
        prefixed = {local: original for source in reversed(sources) for local, original in source.originals.items()}
        now = {name: conforming(name) for name in wanted if name not in prefixed and conforming(name) in prefixed}
        now |= {original: local for local, original in prefixed.items() if original in BUILT_IN and original in wanted}
        if not now:
            return choice
        own = {skill.name for skill in everything(BACKENDS[choice.backend], None, ())}
        return replace(choice, skills=tuple(name if name in own else now.get(name, name) for name in wanted))

    @property
    def installed(self) -> dict[Path, list[str]]:
        """The pulled skills' folders, each with its channel and notes. It reads every copy, so only the picker asks."""
        found = {}
        for root in self._roots:
            for name, written in pulled_into(root).items():
                edited = [] if written.has(root / name / FILE_NAME) else ["edited"]
                stale = [] if written.scope in self._channels.followed else ["stale"]
                found[(root / name).resolve()] = [written.channel, *edited, *stale]
        return found


@contextmanager
def channel_folders(agents: Collection[AgentChoice]) -> Iterator[ChannelFolders]:
    """The folders for one run. A connection that fails stops only the agents whose loadouts name its skills."""
    roots = pulled_roots(agent.backend for agent in agents)
    channels = Channels((), {})
    found: Sequence[TemporarySkill] = ()
    with ExitStack() as stack:
        try:
            channels = Channels.fetched(connections.current(), roots)
            named = channels.named_beside(roots)
            for source in named:
                for name, cause in source.skipped.items():
                    if any(agent.skills is None or name in agent.skills for agent in agents):
                        warn(f"The skill {name} of {source.channel} is not passed on: {cause}")
                if source.caveat:
                    warn(source.caveat)
            for root in roots:
                _update(channels, root)
            found = stack.enter_context(in_folders(named))
        except ClientError as error:
            warn(f"Channel skills are left out, but for those that were pulled. {error}")
        yield ChannelFolders({skill.path: skill.channel for skill in found}, channels, roots)


def _update(channels: Channels, root: Path) -> None:
    """Updates the pulled copies in a folder, since a CLI prefers an installed skill to an extra one."""
    for sentence in channels.stale(root):
        warn(sentence)
    if not (named := channels.named_for(root)):
        return
    # Nothing is added but a copy whose prefix has come or gone.
    had = {(written.scope, written.name or name) for name, written in pulled_into(root).items()}
    new = {name for each in named for name in each.skills if (each.scope, each.originals.get(name, name)) not in had}
    try:
        outcomes = channels.pull(named, root, withheld=new)
    except ClientError as error:
        warn(f"The skills that were pulled into {root} may be out of date. {error}")
        return
    for source in named:
        outcome = outcomes[source.scope]
        for what, names in (("Updated", outcome.added + outcome.updated), ("Removed", outcome.removed)):
            if names:
                say(f"{what} in {root}, to follow {source.channel}: {', '.join(names)}", err=True)
