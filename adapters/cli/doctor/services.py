"""The model, the database and the outside tools, each tried for real."""

import os

from adapters.cli.doctor.finding import Finding, error, ok, warning
from app.model import ContextTooLongError, Model, ModelDownError, ModelSetupError
from app.settings import Settings
from state.database import SQLITE_FILE, Database, DatabaseError

_LONGEST_WAIT_S = 60


async def check_model(settings: Settings) -> list[Finding]:
    chosen = settings.model
    if chosen.name is None:
        message = "No model is set, so the bot answers with the best-matching skills (lookup mode)."
        return [warning("model", message, 'Set model.name, like "anthropic:<model>", and its key in .env.')]
    try:
        model = Model(chosen.name, base_url=chosen.base_url, timeout_s=min(chosen.timeout_s, _LONGEST_WAIT_S))
    except ModelSetupError as failure:
        problem, _, fix = str(failure).partition(". ")
        return [error("model", f"{problem.rstrip('.')}.", fix or "Correct [model] in the settings.")]
    try:
        await model.check()
    except ModelDownError as failure:
        where = "that the server at model.base_url is up" if chosen.base_url else "the provider's key in .env"
        return [error("model", f"{chosen.name} failed: {failure.reason}.", f"Check model.name, and {where}.")]
    except ContextTooLongError:
        return [error("model", f"{chosen.name} found one short line too long.", "Raise the server's context size.")]
    finally:
        await model.close()
    return [ok("model", f"{chosen.name} answers.")]


def check_database(settings: Settings) -> list[Finding]:
    file = settings.data_dir / SQLITE_FILE
    if settings.database_url is None and not os.path.lexists(file):
        # Not made here: the bot may run as another user, who then could not open it.
        return [ok("database", f"SQLite, to be made at {file} on the first start.")]
    try:
        Database.open(settings.database_url, settings.data_dir).close()
    except DatabaseError as failure:
        if settings.database_url:
            fix = "Check database_url, that the server is up, and that its user may create tables."
        else:
            fix = f"Check that this user may write {file}. If it is damaged, use `skillbook restore` on a backup."
        return [error("database", str(failure), fix)]
    return [ok("database", "PostgreSQL answers." if settings.database_url else f"SQLite, at {file}.")]


async def check_tools(settings: Settings, secrets: tuple[str, ...]) -> list[Finding]:
    if not settings.tools.names:
        return []
    from app.outside.toolbox import Toolbox

    toolbox = Toolbox(settings.tools, base_dir=settings.base_dir, secrets=secrets)
    try:
        results = await toolbox.check()
    finally:
        await toolbox.close()
    findings = []
    for name, works, detail in results:
        table = f"[tools.{'mcp' if name in settings.tools.mcp else 'commands'}.{name}]"
        fix = f"Correct {table}, or install or start what it names."
        findings.append(ok("tools", f"{name}: {detail}") if works else error("tools", f"{name}: {detail}", fix))
    listed = {name for channel in settings.channels.values() for name in channel.tools}
    for name in sorted(settings.tools.names - listed):
        findings.append(
            warning("tools", f"No channel has {name}.", f'Add tools = ["{name}"] to a [channels.<id>] table.')
        )
    return findings
