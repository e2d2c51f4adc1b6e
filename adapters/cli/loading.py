"""How a command gets its settings."""

from typing import TYPE_CHECKING

import typer

from adapters.cli.output import BAD_USAGE, fail

if TYPE_CHECKING:
    from app.settings import Settings


def settings_from(context: typer.Context) -> "Settings":
    from app.settings import SettingsError, load_settings

    try:
        return load_settings(context.obj)
    except SettingsError as error:
        fail(str(error), BAD_USAGE)
