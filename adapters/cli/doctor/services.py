"""The model, the database and the tools, each tried for real."""

from adapters.cli.doctor.finding import Diagnosis, error, ok, warning
from app.model import ContextTooLongError, Flaw, Model, ModelDownError, ModelSetupError
from app.model.providers import provider_of
from app.model.transcript import ToolSpec
from app.settings import Settings, secret_values
from app.turn.tools.skill_arguments import SPECS
from state.db.database import SQLITE_FILE, Database
from state.db.presence import StillRunningError
from state.errors import DatabaseError

_TURN_ON_CALLS = (
    "Choose a model that can call tools, and switch calls on in its server: "
    "--enable-auto-tool-choice and --tool-call-parser for vLLM, --jinja for llama.cpp."
)


async def check_model(settings: Settings) -> list[Diagnosis]:
    chosen = settings.model
    if chosen.name is None:
        message = "No model is set, so the bot looks questions up in the skills (lookup mode)."
        return [warning("model", message, 'Set model.name, like "anthropic:<model>", and its key in .env.')]
    secrets = secret_values(settings)
    try:
        model = Model(chosen.name, base_url=chosen.base_url, timeout_s=chosen.timeout_s, secrets=secrets)
    except ModelSetupError as failure:
        problem, _, fix = str(failure).partition(". ")
        return [error("model", f"{problem.rstrip('.')}.", fix or "Correct [model] in the settings.")]
    try:
        reply, flaw = await model.check([*SPECS, *await _channel_tools(settings, secrets)])
    except ModelDownError as failure:
        where = "that the server at model.base_url is up" if chosen.base_url else "the provider's variables in .env"
        said = f" Its server said: {failure.server_said}" if failure.server_said else ""
        fix = f"{'Do as the server says, or check' if said else 'Check'} model.name, and {where}."
        if chosen.base_url and provider_of(chosen.name):
            fix += " To use the provider that model.name starts with, remove model.base_url."
        return [error("model", f"{chosen.name} failed: {failure.reason}.{said}", fix)]
    except ContextTooLongError:
        message = f"{chosen.name} found the tools and one short line too long."
        return [error("model", message, "Raise the server's context size.")]
    finally:
        await model.close()
    if flaw is Flaw.CALL_AS_TEXT:
        return [error("model", f"{chosen.name} wrote its tool call as text, which is never run.", _TURN_ON_CALLS)]
    if not reply.calls:
        came = f"{flaw.value}." if flaw else "It answered in words."
        return [warning("model", f"{chosen.name} was asked to call a tool, and did not. {came}", _TURN_ON_CALLS)]
    if reply.read_in_part:
        message = f"{chosen.name} counted {reply.input_tokens:,} tokens, far fewer than the tools take."
        return [warning("model", message, "Raise the server's context size.")]
    return [ok("model", f"{chosen.name} answers, and calls tools.")]


async def _channel_tools(settings: Settings, secrets: tuple[str, ...]) -> tuple[ToolSpec, ...]:
    """Those that a channel has, since a provider that refuses one refuses each request that offers it."""
    if not (names := {name for channel in settings.channels.values() for name in channel.tools}):
        return ()
    from app.tools.toolbox import Toolbox

    toolbox = Toolbox(settings.tools, base_dir=settings.base_dir, secrets=secrets)
    try:
        await toolbox.check()  # waits for slow servers, as a turn does not
        return (await toolbox.offer(names)).specs
    finally:
        await toolbox.close()


def check_database(settings: Settings) -> list[Diagnosis]:
    file = settings.data_dir / SQLITE_FILE
    if not Database.exists(settings.database_url, settings.data_dir):
        # Not made here: the bot may run as another user, who then could not open it.
        return [ok("database", f"SQLite, to be made at {file} on the first start.")]
    try:
        Database.open(settings.database_url, settings.data_dir).close()
    except StillRunningError as failure:
        return [error("database", str(failure), "CHANGELOG.md has the steps of an upgrade.")]
    except DatabaseError as failure:
        if settings.database_url:
            fix = "Check database_url, that the server is up, and that its user may create tables."
        else:
            fix = f"Check that this user may write {file}. If it is damaged, use `skillbook restore` on a backup."
        return [error("database", str(failure), fix)]
    return [ok("database", "PostgreSQL answers." if settings.database_url else f"SQLite, at {file}.")]


async def check_tools(settings: Settings, secrets: tuple[str, ...]) -> list[Diagnosis]:
    if not settings.tools.names:
        return []
    from app.tools.toolbox import Toolbox

    toolbox = Toolbox(settings.tools, base_dir=settings.base_dir, secrets=secrets)
    try:
        results, left_out = await toolbox.check(), toolbox.left_out()
    finally:
        await toolbox.close()
    findings = []
    for name, works, detail in results:
        table = f"[tools.{'mcp' if name in settings.tools.mcp else 'commands'}.{name}]"
        fix = f"Correct {table}, or install or start what it names."
        findings.append(ok("tools", f"{name}: {detail}") if works else error("tools", f"{name}: {detail}", fix))
    for name, tool, why in left_out:
        fix = "Go without it, or have the server mended or set to offer less."
        findings.append(warning("tools", f"{name}: {tool[:100]} is left out: {why}.", fix))
    listed = {name for channel in settings.channels.values() for name in channel.tools}
    for name in sorted(settings.tools.names - listed):
        findings.append(
            warning("tools", f"No channel has {name}.", f'Add tools = ["{name}"] to a [channels.<id>] table.')
        )
    return findings
