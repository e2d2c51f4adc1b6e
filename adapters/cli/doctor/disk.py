"""The folders, the skill files in them, and the settings that name skills or scopes."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping

from adapters.cli.doctor.channels import Channels
from adapters.cli.doctor.diagnosis import Diagnosis, error, ok, warning
from app.settings import Settings
from app.settings.values import is_same_scope
from skills_store.disk.entries import nearest_existing
from skills_store.disk.folder import SkillFolder
from skills_store.disk.listing import Listing
from skills_store.format.document import decode
from skills_store.names import nearest
from skills_store.phrases import counted
from skills_store.problems import UnusableError
from skills_store.scopes import Scope, ScopeLevel, scopes_on_disk, skills_root

_LOW_DISK_MIB = 100


def check_folders(settings: Settings) -> list[Diagnosis]:
    return [*_data_dir(settings), *_agent_dir(settings)]


def check_skills(settings: Settings, channels: Channels) -> tuple[list[Listing], list[Diagnosis]]:
    """The listing of each scope and of the bundled skills, and what is wrong with them."""
    root = skills_root(settings.data_dir)
    try:
        listings = {scope: SkillFolder(root / scope.key).sweep() for scope in scopes_on_disk(root)}
    except OSError as failure:
        message = f"Cannot read {failure.filename}: {failure.strerror}."
        return [], [error("skills", message, "Give it to the bot's user.")]
    bundled = SkillFolder(settings.agent.dir / "skills").sweep()
    managed = counted(sum(len(listing.skills) for listing in listings.values()), "skill")
    everything = [*listings.values(), bundled]
    return everything, [
        ok("skills", f"{managed} in {counted(len(listings), 'scope')}, and {len(bundled.skills):,} bundled."),
        *(finding for listing in everything for finding in _files(listing)),
        *_empty_scopes(settings, listings),
        *_loadouts(settings, channels, listings, bundled),
    ]


def _data_dir(settings: Settings) -> Iterator[Diagnosis]:
    folder = settings.data_dir
    existing = nearest_existing(folder)
    try:
        with tempfile.TemporaryFile(dir=existing) as file:
            file.write(b"\n")  # a full disk still takes an empty file
        free_mib = shutil.disk_usage(existing).free // 2**20
    except OSError as failure:
        message = f"Cannot write in {existing}: {failure.strerror}."
        yield error("folders", message, "Set data_dir to a folder that has room, and that the bot's user may write.")
        return
    if free_mib < _LOW_DISK_MIB:
        yield warning("folders", f"{folder} has {free_mib} MiB free.", "Free some space: a full disk refuses changes.")
    else:
        yield ok("folders", f"{folder} can be written." if existing == folder else f"{folder} can be made.")


def _agent_dir(settings: Settings) -> Iterator[Diagnosis]:
    folder = settings.agent.dir
    if not os.path.isdir(folder):
        if folder != settings.base_dir / "agent":
            yield error("folders", f"agent.dir, {folder}, is not a folder.", "Create it, or correct agent.dir.")
        return
    instructions = folder / "instructions.md"
    try:
        if instructions.exists():
            decode(instructions.read_bytes())
    except OSError as failure:
        yield error("folders", f"Cannot read {instructions}: {failure.strerror}.", "Let the bot's user read it.")
    except UnusableError:
        yield error("folders", f"{instructions} is not UTF-8 text.", "Save it again with the encoding UTF-8.")


def _files(listing: Listing) -> Iterator[Diagnosis]:
    for broken in listing.broken:
        yield error("skills", f"{broken.path}: {broken.problem}", "Mend or remove it; until then the bot skips it.")
    if doubtful := [skill for skill in listing.skills.values() if skill.problems]:
        folder = doubtful[0].path.parent.parent
        names = ", ".join(skill.name for skill in doubtful[:5]) + (", …" if len(doubtful) > 5 else "")
        message = f"{counted(len(doubtful), 'skill')} loaded with warnings: {names}"
        yield warning("skills", message, f"See them with `skillbook check {folder}`.")


def _inherited(settings: Settings) -> Iterator[tuple[str, Scope | str]]:
    yield from (("skills.also_read", scope) for scope in settings.skills.also_read)
    for key, channel in settings.channels.items():
        yield from ((f"channels.{key}.also_read", scope) for scope in channel.also_read)
    for key, pattern in settings.patterns.items():
        yield from ((f'channels."{key}".also_read', scope) for scope in pattern.also_read)
        if pattern.propose_to:
            yield f'channels."{key}".propose_to', pattern.propose_to


def _empty_scopes(settings: Settings, listings: Mapping[Scope, Listing]) -> Iterator[Diagnosis]:
    for key, scope in _inherited(settings):
        if not any(is_same_scope(scope, each) and listing.skills for each, listing in listings.items()):
            message = f"{key} names {scope}, which has no skills."
            yield warning("skills", message, "Compare it with `skillbook skills scopes`, or import skills there.")


def _loadouts(
    settings: Settings, channels: Channels, listings: Mapping[Scope, Listing], bundled: Listing
) -> Iterator[Diagnosis]:
    loadouts = [("agent.skills", settings.agent.skills, list(listings))]
    for key, configured in channels.items():
        channel = configured.in_force
        # Its name is not known here, so any pattern may apply.
        named = [scope for pattern in (None, *settings.patterns) for scope in settings.inherited(channel, pattern)]
        read = [each for each in listings if any(is_same_scope(each, scope) for scope in named)]
        own = [scope for scope in listings if scope.level is settings.skill_scope]
        if settings.skill_scope is ScopeLevel.CHANNEL:
            own = [scope for scope in own if scope.id in configured.ids]
        loadouts.append((f"channels.{key}.skills", channel.skills, [*own, *read]))
    for key, names, scopes in loadouts:
        within_reach = {*bundled.skills, *(name for scope in scopes for name in listings[scope].skills)}
        for name in sorted(set(names or ()) - within_reach):
            close = nearest(name, within_reach)
            fix = f"Did you mean {close[0]}?" if close else "Create the skill, or take its name out of the list."
            yield warning("loadout", f"{key} lists {name}, and no skill within its reach has that name.", fix)
