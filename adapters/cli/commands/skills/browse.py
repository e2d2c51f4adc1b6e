"""`skillbook skills scopes`, `list`, `show`, `search` and `export`."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.cli.commands.skills.revisions import NameArgument
from adapters.cli.context import ScopeOption, Storage, open_storage
from adapters.cli.output import AsJson, fail, say, say_json, say_records, warn
from skills_store.phrases import counted
from skills_store.problems import UnusableError
from skills_store.scopes import Scope, ScopeLevel

if TYPE_CHECKING:
    from skills_store.disk.listing import Listing, StoredSkill


def scopes(context: typer.Context, as_json: AsJson = False) -> None:
    """List the scopes that have skills or a history, and those of the channels that the bot has seen."""
    from state.records import channels

    with open_storage(context) as storage:
        with storage.database.transaction(writes=False) as connection:
            names, teams = channels.names(connection), channels.teams(connection)
        known = set(storage.ledger.scopes())
        if storage.settings.skill_scope is ScopeLevel.CHANNEL:  # a [git] table needs the scope before it has skills
            known |= {Scope.channel(team, channel) for channel, team in teams.items()}
        rows = []
        for scope in sorted(known, key=lambda scope: scope.key):
            name = names.get(scope.id or "")
            channel = f"#{name}" if name and not as_json else name
            rows.append((scope.key, len(storage.ledger.folder(scope).sweep().skills), channel))
    if_none = f"There are no skills in {storage.ledger.root} yet. Mention the bot in a channel to get its scope."
    say_records(("scope", "skills", "channel"), rows, as_json=as_json, if_none=if_none)


def list_skills(context: typer.Context, scope: ScopeOption, as_json: AsJson = False) -> None:
    """List a scope's skills by name."""
    with open_storage(context) as storage:
        chosen = storage.scope(scope)
        _say_skills(_sweep(storage, chosen).skills.values(), as_json, f"There are no skills in {chosen}.")


def show(context: typer.Context, name: NameArgument, scope: ScopeOption) -> None:
    """Print a skill's file."""
    from app.skills.cautions import cautions_for
    from app.skills.missing import missing_from

    with open_storage(context) as storage:
        chosen = storage.scope(scope)
        folder = storage.ledger.folder(chosen)
        raw, _ = storage.ledger.read(chosen, name, folder)
        if raw is None:
            storage.ledger.sweep(chosen)
            with storage.database.transaction(writes=False) as connection:
                fail(missing_from(connection, chosen.key, name))
        # A broken file is shown too, so that it can be mended.
        with storage.database.transaction(writes=False) as connection, suppress(UnusableError):
            for caution in cautions_for(connection, chosen.key, name, raw, list(storage.settings.git)):
                warn(caution.about(name))
    if sys.stdout.isatty():
        say(raw.decode("utf-8-sig", errors="replace").removesuffix("\n"))
    else:
        typer.echo(raw, nl=False)


def search(
    context: typer.Context,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A question, an alert or a few words.")],
    scope: ScopeOption,
    limit: Annotated[int, typer.Option(min=1, help="The most skills to print.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Find a scope's skills, best first."""
    from adapters.cli.commands.skills.indexes import filled_store
    from skills_store.markdown.outline import PATH_MARK
    from skills_store.search.index import Index, match, search

    with open_storage(context) as storage:
        chosen = storage.scope(scope)
        found = _sweep(storage, chosen).skills
        index = Index(storage.ledger.folder(chosen).cache)
        index.sync(found)
        store = filled_store(storage, chosen, found)
        matrix = store and store.matrix(found)
        meaning = store.meaning([matrix]) if store and matrix else None
        hits = search([index], text, limit=limit, meaning=meaning)
        given = match([index], text, meaning=meaning).given
    if as_json:
        for hit in hits:
            about = {"description": found[hit.name].description, "confident": hit.name == given}
            section = {"section": hit.path[-1] if hit.path else None, "anchor": hit.anchor or None}
            say_json({"name": hit.name, **about, **section})
        return
    rows = [(hit.name, PATH_MARK.join(hit.path[-2:]) or None, found[hit.name].description) for hit in hits]
    say_records(("name", "section", "description"), rows, as_json=False, if_none=f"No skill in {chosen} matches.")
    if hits:
        say(f"Lookup mode would give {given}." if given else "Lookup mode would give none of these.", err=True)


def export(
    context: typer.Context,
    target: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False, help="Gets DIR/<name>/SKILL.md.")],
    scope: ScopeOption,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the files in DIR that differ.")] = False,
) -> None:
    """Copy a scope's skills, with their supporting files, to a folder, byte for byte."""
    from skills_store.disk.export import export_skill
    from skills_store.disk.folder import SkillFolder
    from skills_store.disk.supporting import from_json

    with open_storage(context) as storage:
        chosen = storage.scope(scope)
        source, copy = storage.ledger.folder(chosen), SkillFolder(target.absolute())
        target.mkdir(parents=True, exist_ok=True)
        count, unwritten = 0, []
        for name in _sweep(storage, chosen).skills:
            raw, head = storage.ledger.read(chosen, name, source)
            if raw is not None:
                files = from_json(head.files if head else None)
                left = export_skill(copy, name, raw, storage.ledger.files, files, overwrite=overwrite)
                count += not left
                unwritten += left
    say(f"Exported {counted(count, 'skill')} from {chosen} to {target}.")
    differing = {path for path in unwritten if not overwrite and os.path.isfile(path)}
    for path in unwritten:
        say(f"{path} {'differs, and was kept' if path in differing else 'could not be written'}.", err=True)
    if unwritten:
        fail("The export is not complete." + " To replace the files that differ, add --overwrite." * bool(differing))


def _sweep(storage: Storage, scope: Scope) -> "Listing":
    listing = storage.ledger.sweep(scope)
    for broken in listing.broken:
        say(f"warning: {str(broken.path)!r} is left out: {broken.problem}", err=True)
    return listing


def _say_skills(found: Iterable["StoredSkill"], as_json: bool, if_none: str) -> None:
    rows = [(skill.name, skill.description) for skill in found]
    say_records(("name", "description"), rows, as_json=as_json, if_none=if_none)
