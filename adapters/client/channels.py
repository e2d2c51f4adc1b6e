"""All connected channels together: their skills' names here, the user's proposals, and which copies are stale."""

import os
import shlex
from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from adapters.client import connections, memory
from adapters.client.channel_skills import ChannelSkills, filtered, with_files
from adapters.client.connection import ClientError, Connection
from adapters.client.local_names import BUILT_IN, has_older_name, with_local_names
from adapters.client.memory import SentProposal
from adapters.client.proposals import ProposalReply, replies
from adapters.client.pull import PullResult, pull
from adapters.client.record import pulled_into
from adapters.client.snapshots import fetch_all
from skills_store.format.document import FILE_NAME
from skills_store.phrases import listed


@dataclass(frozen=True)
class Channels:
    sources: Sequence[ChannelSkills]  # those that failed too, since they keep their names
    proposed: Mapping[SentProposal, ProposalReply]

    @classmethod
    def fetched(cls, among: Sequence[Connection], roots: Collection[Path], *, scripts: bool = False) -> "Channels":
        found = fetch_all(among)
        proposed = replies([each.connection for each in found if not each.trouble], roots)
        if any(each.is_in_channel for each in proposed.values()):
            found = fetch_all(among)  # an edit must not give way to a text from before its approval
        return cls([with_files(filtered(each), scripts=scripts) for each in found], proposed)

    def named_for(self, root: Path) -> list[ChannelSkills]:
        """The channels that answered, named for the folder. An edited or unreachable copy keeps its name."""
        answered = {source.scope for source in self.sources if not source.trouble}
        held = {sent.folder.name: sent.scope for sent in self._accepted(root) if sent.folder.name in BUILT_IN}
        held |= {
            name: written.scope
            for name, written in pulled_into(root).items()
            if has_older_name(name, written)
            or written.scope not in answered
            or not written.has(root / name / FILE_NAME)
        }
        return [source for source in with_local_names(self.sources, BUILT_IN | held) if not source.trouble]

    def named_beside(self, roots: Sequence[Path]) -> list[ChannelSkills]:
        """Every channel, named for one run of the CLIs that read these folders."""
        pulled = (each for root in roots for each in pulled_into(root).items())
        held = {name: written.scope for name, written in pulled if has_older_name(name, written)}
        return with_local_names(self.sources, BUILT_IN | held)

    def pull(self, named: Sequence[ChannelSkills], root: Path, withheld: Container[str]) -> dict[str, PullResult]:
        """Pulls into one folder, and says of an edited copy what became of its proposal."""
        real = Path(os.path.realpath(root))
        here = {sent: reply for sent, reply in self.proposed.items() if sent.folder.parent == real}
        outcomes = pull(named, root, withheld=withheld, accepted=self._accepted(root))
        for sent, reply in here.items():
            kept = outcomes[sent.scope].kept if sent.scope in outcomes else {}
            if sent.folder.name in kept and not reply.is_in_channel:
                kept[sent.folder.name] = _why_kept(reply)
        record = pulled_into(root)
        current = {
            real / name
            for each in outcomes.values()
            for name in (*each.added, *each.updated, *each.removed, *(it for it in each.unchanged if it in record))
        }
        with memory.amended() as remembered:  # from here on, an edit builds on what was pulled
            remembered.sent = [sent for sent in remembered.sent if sent.folder not in current]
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
            argument = shlex.quote(channel.lstrip("#@"))  # a shell would take a # for the start of a comment
            way = f"run `skillbook disconnect {argument}`" if unedited else "delete your edit"
            yield f"Stale in {root}, since {channel} {cause}: {listed(each)}. Connect it again, or {way}."

    def _accepted(self, root: Path) -> list[SentProposal]:
        """The proposals from this folder that their channel has accepted whole."""
        real = Path(os.path.realpath(root))
        in_channel = (sent for sent, reply in self.proposed.items() if reply.is_in_channel)
        return [sent for sent in in_channel if sent.whole and sent.folder.parent == real]


def _why_kept(reply: ProposalReply) -> str:
    if reply.status == "pending":
        where = f"at {reply.link} " if reply.link else ""
        return f"it was edited here, and your proposal waits {where}for review"
    why = f" ({reply.note})" if reply.note else ""
    return f"it was edited here, and your proposal is {reply.status}{why}; propose it again, or delete it and pull"
