"""The folders, the skill files in them, and the settings that name skills or scopes."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from difflib import get_close_matches
from functools import partial

from adapters.cli.doctor.finding import Diagnosis, counted, error, ok, warning
from app.settings import Settings
from app.settings.values import is_same_scope
from app.skills.volume import Volume
from skills_store.disk.entries import nearest_existing
from skills_store.disk.folder import Listing, SkillFolder
from skills_store.format.document import decode
from skills_store.problems import UnusableError
from skills_store.scopes import Scope, ScopeLevel, scopes_on_disk, skills_root
from state.db import probes
from state.db.database import Database
from state.errors import DatabaseError, StorageError

_LOW_DISK_MIB = 100


def check_folders(settings: Settings) -> list[Diagnosis]:
    return [*_data_dir(settings), *_agent_dir(settings), *_storage(settings)]


def check_skills(settings: Settings) -> list[Diagnosis]:
    root = skills_root(settings.data_dir)
    try:
        listings = {scope: SkillFolder(root / scope.key).sweep() for scope in scopes_on_disk(root)}
    except OSError as failure:
        return [error("skills", f"Cannot read {failure.filename}: {failure.strerror}.", "Give it to the bot's user.")]
    bundled = SkillFolder(settings.agent.dir / "skills").sweep()
    managed = counted(sum(len(listing.skills) for listing in listings.values()), "skill")
    return [
        ok("skills", f"{managed} in {counted(len(listings), 'scope')}, and {len(bundled.skills):,} bundled."),
        *(finding for listing in (*listings.values(), bundled) for finding in _files(listing)),
        *_empty_scopes(settings, listings),
        *_loadouts(settings, listings, bundled),
    ]


def _data_dir(settings: Settings) -> Iterator[Diagnosis]:
    folder = settings.data_dir
    nearest = nearest_existing(folder)
    try:
        with tempfile.TemporaryFile(dir=nearest) as file:
            file.write(b"\n")  # a full disk still takes an empty file
        free_mib = shutil.disk_usage(nearest).free // 2**20
    except OSError as failure:
        message = f"Cannot write in {nearest}: {failure.strerror}."
        yield error("folders", message, "Set data_dir to a folder that has room, and that the bot's user may write.")
        return
    if free_mib < _LOW_DISK_MIB:
        yield warning("folders", f"{folder} has {free_mib} MiB free.", "Free some space: a full disk refuses changes.")
    else:
        yield ok("folders", f"{folder} can be written." if nearest == folder else f"{folder} can be made.")


def _storage(settings: Settings) -> Iterator[Diagnosis]:
    """What `/readyz` tries, and every page of the database."""
    if not Database.exists(settings.database_url, settings.data_dir):
        return
    # A database that cannot be opened is another check's finding.
    with suppress(DatabaseError), closing(Database.open(settings.database_url, settings.data_dir)) as database:
        volume = Volume(database, skills_root(settings.data_dir))
        checks: list[tuple[Callable[[], object], str]] = [
            (volume.try_writing, "Free some space, or mend the disk."),
            (partial(probes.read_every_page, database), "Stop the bot, and restore a backup into a new database."),
            (partial(probes.try_writing, database), "Give the database room, and let the bot write to it."),
            (volume.check, "Put the folder back as it was, and let the bot's user read it."),
        ]
        for check, fix in checks:
            try:
                check()
            except StorageError as failure:
                yield error("storage", str(failure), fix)
                return  # the later checks would only meet it again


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


def _loadouts(settings: Settings, listings: Mapping[Scope, Listing], bundled: Listing) -> Iterator[Diagnosis]:
    loadouts = [("agent.skills", settings.agent.skills, list(listings))]
    by_pattern = [scope for each in settings.patterns.values() for scope in (*each.also_read, each.propose_to)]
    for key, channel in settings.channels.items():
        named = [*settings.skills.also_read, *channel.also_read, *filter(None, by_pattern)]
        read = [each for each in listings if any(is_same_scope(each, scope) for scope in named)]
        own = [scope for scope in listings if scope.level is settings.skill_scope]
        if settings.skill_scope is ScopeLevel.CHANNEL:
            own = [scope for scope in own if scope.id == key]
        loadouts.append((f"channels.{key}.skills", channel.skills, [*own, *read]))
    for key, names, scopes in loadouts:
        within_reach = {*bundled.skills, *(name for scope in scopes for name in listings[scope].skills)}
        for name in sorted(set(names or ()) - within_reach):
            close = get_close_matches(name, within_reach, 1)
            fix = f"Did you mean {close[0]}?" if close else "Create the skill, or take its name out of the list."
            yield warning("loadout", f"{key} lists {name}, and no skill within its reach has that name.", fix)
