"""Brings folders up to date with every connection: the names, the user's proposals, and what has gone stale."""

import os
from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from adapters.client import connections, memory
from adapters.client.channel_skills import Filtered, filtered, with_files
from adapters.client.connection import ClientError, Connection
from adapters.client.copy import fetch_all
from adapters.client.local_names import BUILT_IN, is_no_longer_given, with_cli_names
from adapters.client.memory import Sent
from adapters.client.proposals import ProposalReply, standings
from adapters.client.pull import PullResult, pull
from adapters.client.record import pulled_into
from skills_store.format.document import FILE_NAME


@dataclass(frozen=True)
class Channels:
    sources: Sequence[Filtered]  # those that failed too, since they keep their names
    proposed: Mapping[Sent, ProposalReply]

    @classmethod
    def fetched(cls, among: Sequence[Connection], roots: Collection[Path], *, scripts: bool = False) -> "Channels":
        found = fetch_all(among)
        proposed = standings([each.connection for each in found if not each.trouble], roots)
        if any(each.is_in_channel for each in proposed.values()):
            found = fetch_all(among)  # an edit must not give way to a text from before its approval
        return cls([with_files(filtered(each), scripts=scripts) for each in found], proposed)

    def named_for(self, root: Path) -> list[Filtered]:
        """Those that answered. A copy that is edited, or that this pull cannot follow, keeps its name."""
        answered = {source.scope for source in self.sources if not source.trouble}
        held = {sent.folder.name: sent.scope for sent in self._taken(root) if sent.folder.name in BUILT_IN}
        held |= {
            name: written.scope
            for name, written in pulled_into(root).items()
            if is_no_longer_given(name, written)
            or written.scope not in answered
            or not written.has(root / name / FILE_NAME)
        }
        return [source for source in with_cli_names(self.sources, held) if not source.trouble]

    def named_beside(self, roots: Sequence[Path]) -> list[Filtered]:
        """All of them, for one run of the CLIs that read these folders."""
        pulled = (each for root in roots for each in pulled_into(root).items())
        return with_cli_names(self.sources, {name: it.scope for name, it in pulled if is_no_longer_given(name, it)})

    def pull(self, named: Sequence[Filtered], root: Path, withheld: Container[str]) -> dict[str, PullResult]:
        real = Path(os.path.realpath(root))
        here = {sent: standing for sent, standing in self.proposed.items() if sent.folder.parent == real}
        outcomes = pull(named, root, withheld=withheld, taken=self._taken(root))
        for sent, standing in here.items():
            kept = outcomes[sent.scope].kept if sent.scope in outcomes else {}
            if sent.folder.name in kept and not standing.is_in_channel:
                kept[sent.folder.name] = _why_kept(standing)
        record = pulled_into(root)
        level = {
            real / name
            for each in outcomes.values()
            for name in (*each.added, *each.updated, *each.removed, *(it for it in each.unchanged if it in record))
        }
        with memory.amended() as remembered:  # from here on, an edit builds on what was pulled
            remembered.sent = [sent for sent in remembered.sent if sent.folder not in level]
        return outcomes

    @cached_property
    def followed(self) -> set[str]:
        """The scopes whose copies a pull can still bring up to date, now or later."""
        connected = {source.scope for source in self.sources}
        with suppress(ClientError):  # they count even while the environment names another
            connected |= {each.scope for each in connections.saved()}
        return connected - {source.scope for source in self.sources if source.refused}

    def stale(self, root: Path) -> Iterator[str]:
        """A sentence for each channel whose copies nothing keeps up to date any more."""
        refused = {source.scope for source in self.sources if source.refused}
        names: defaultdict[tuple[str, str, bool], list[str]] = defaultdict(list)
        for name, written in sorted(pulled_into(root).items()):
            if written.scope not in self.followed:
                cause = "refuses your token" if written.scope in refused else "is not connected"
                names[written.channel, cause, written.has(root / name / FILE_NAME)].append(name)
        for (channel, cause, unedited), each in names.items():
            way = f"run `skillbook disconnect {connections.as_argument(channel)}`" if unedited else "delete your edit"
            yield f"Stale in {root}, since {channel} {cause}: {listed(each)}. Connect it again, or {way}."

    def _taken(self, root: Path) -> list[Sent]:
        """The files here that their channel has taken up whole."""
        real = Path(os.path.realpath(root))
        in_channel = (sent for sent, standing in self.proposed.items() if standing.is_in_channel)
        return [sent for sent in in_channel if sent.whole and sent.folder.parent == real]


def listed(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _why_kept(standing: ProposalReply) -> str:
    if standing.status == "pending":
        return (
            f"it was edited here, and your proposal waits {f'at {standing.link} ' if standing.link else ''}for review"
        )
    why = f" ({standing.note})" if standing.note else ""
    return f"it was edited here, and your proposal is {standing.status}{why}; propose it again, or delete it and pull"
