"""`skillbook skills …`: the operator reads and changes a scope's skills."""

import typer

from adapters.cli.commands.skills import browse, health, imports, revisions

skills = typer.Typer(no_args_is_help=True, help="List, search, check, import, export and restore skills.")
skills.command()(browse.scopes)
skills.command("list")(browse.list_skills)
skills.command()(browse.show)
skills.command()(browse.search)
skills.command()(health.health)
skills.command("import")(imports.import_skills)
skills.command()(browse.export)
for command in (revisions.history, revisions.restore, revisions.move, revisions.purge):
    skills.command()(command)

commands = typer.Typer()
commands.add_typer(skills, name="skills")
