"""What `pull` and `disconnect` do to each folder, and what they say of it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from adapters.cli.output import say, say_error
from adapters.client import connections, memory
from adapters.client.channel_skills import ChannelSkills
from adapters.client.channels import Channels
from adapters.client.connection import ClientError, Connection, SetupError
from adapters.client.installed import own_namesakes, pulled_roots
from adapters.client.local_names import with_local_names
from adapters.client.pull import PullResult, default_folders, pull
from adapters.client.record import pulled_into, read_record
from adapters.client.snapshots import identified
from loadouts.backends import BACKENDS
from skills_store.phrases import listed


def pull_all(roots: Sequence[Path], *, scripts: bool) -> bool:
    """Pulls into each folder, though one fails. Returns whether every connection and folder is up to date."""
    channels = Channels.fetched(connections.current(), roots, scripts=scripts)
    whole = not any(source.trouble for source in channels.sources)
    for source in with_local_names(channels.sources):
        _warn_of(source)
    for root in roots:
        try:
            _pull_into(channels, root)
        except ClientError as error:
            say_error(str(error))
            whole = False
        if pulled_into(root):
            with memory.amended() as remembered:
                remembered.roots.append(root.resolve())
        for sentence in channels.stale(root):
            say(sentence, err=True)
    if not channels.sources:
        connections.required()  # raises, but only after the stale copies are named
    return whole


def known_roots() -> list[Path]:
    """The folders that may hold pulled skills."""
    here: list[Path] = []
    with suppress(FileNotFoundError):  # the working folder has been deleted
        here = pulled_roots(BACKENDS)
    return list({root.resolve(): root for root in (*memory.recall().roots, *here, *default_folders())}.values())


def disconnect(word: str) -> bool:
    """Removes a channel's connection, if it has one, and its copies. Returns whether every folder could be changed."""
    roots, saved = known_roots(), [identified(each) for each in connections.saved()]
    if connection := connections.chosen(word, saved):
        connections.remove(connection)
        say(f"Disconnected from {connection.label}. Its token lasts until you revoke it: /skillbook connect list.")
    else:
        scopes = {each.scope for each in saved}
        left = {it.scope: it.channel for root in roots for it in pulled_into(root).values() if it.scope not in scopes}
        connection = connections.chosen(word, [Connection("", "", *each) for each in left.items()])
    if connection is None:
        advice = f"These are: {connections.labels(saved)}." if saved else "None is."
        raise SetupError(f"That channel is not connected, and I know of no copies from it. {advice}")
    whole = True
    for root in roots:
        try:
            if any(written.scope == connection.scope for written in read_record(root).values()):
                _show(connection.label, root, pull([ChannelSkills(connection)], root)[connection.scope])
        except ClientError as error:
            say_error(str(error))
            whole = False
    return whole


def _warn_of(source: ChannelSkills) -> None:
    if source.trouble:
        say_error(f"{source.channel}: {source.trouble} Skills that were pulled before stay as they are.")
        return
    for name, cause in source.skipped.items():
        say(f"Skipped {name}: {cause}", err=True)
    if lacking := [name for name, files in source.supporting.items() if files != source.fetched[name]]:
        say(f"Scripts come only with --scripts. These have some: {listed(lacking)}.", err=True)
    if warned := {name: skill.warning for name, skill in source.skills.items() if skill.warning}:
        first, *rest = warned
        also = f" Likewise: {listed(rest)}." if rest else ""
        say(f"In {first}: {warned[first].message}{also}", err=True)


def _pull_into(channels: Channels, root: Path) -> None:
    if not (named := channels.named_for(root)):
        return
    own = own_namesakes({name for source in named for name in source.skills}, root)
    outcomes = channels.pull(named, root, withheld=own)
    for source in named:
        _show(source.channel, root, outcome := outcomes[source.scope])
        if prefixed := [f"{source.originals[name]} is {name}" for name in outcome.added if name in source.originals]:
            say(f"  Since a coding CLI or another channel has the name, {listed(prefixed)}.")
        for name, path in own.items():
            if name in outcome.withheld:
                say(f"Left {name} out of {root}: your own {path} has that name. Rename it to have both.", err=True)
            elif name in (*outcome.unchanged, *outcome.updated):
                say(f"{root / name} has the name of your own {path}. Rename yours, or delete the other.", err=True)


def _show(channel: str, root: Path, outcome: PullResult) -> None:
    changes = {"added": outcome.added, "updated": outcome.updated, "removed": outcome.removed}
    counts = changes | {"unchanged": outcome.unchanged, "left alone": list(outcome.kept), "left out": outcome.withheld}
    summary = ", ".join(f"{len(names):,} {what}" for what, names in counts.items() if names)
    say(f"{channel} → {root}: {summary or 'no skills'}")
    for what, names in changes.items():
        if names:
            say(f"  {what}: {listed(names)}")
    for name, cause in outcome.kept.items():
        say(f"Left {root / name} alone: {cause}.", err=True)
