"""The model and the tools, each tried for real."""

from adapters.cli.doctor.channels import Channels
from adapters.cli.doctor.diagnosis import Diagnosis, error, ok, warning
from app.model import ContextTooLongError, Flaw, ModelDownError, ModelSetupError
from app.model.model import Model
from app.model.providers import provider_of
from app.model.transcript import ToolSpec
from app.settings import Settings, secret_values
from app.turn.tools.skill_arguments import SPECS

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
        return [error("model", failure.problem, failure.fix)]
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
    """The tools that any channel may have. A provider that refuses one of them refuses each request that offers it."""
    if not (names := {*settings.tools.offered, *(name for each in settings.channels.values() for name in each.tools)}):
        return ()
    from app.tools.toolbox import Toolbox  # MCP's library is slow to import

    toolbox = Toolbox(settings.tools, base_dir=settings.base_dir, secrets=secrets)
    try:
        await toolbox.check()  # waits for slow servers, as a turn does not
        return (await toolbox.offer(names)).specs
    finally:
        await toolbox.close()


async def check_tools(settings: Settings, secrets: tuple[str, ...], channels: Channels) -> list[Diagnosis]:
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
    tables = [each.in_force for each in channels.values()]
    in_use = set[str]().union(*(it.tools for it in tables), *(it.tools for it in settings.patterns.values()))
    has_admin = settings.slack.admins or any(each.admins for each in tables)
    for name in sorted(settings.tools.names - in_use):
        needs = ["offer = true in its table"] * (name not in settings.tools.offered) + ["slack.admins"] * (
            not has_admin
        )
        if needs:
            fix = f"Set {' and '.join(needs)}. An admin can then turn it on with `{settings.slack.command} setup`."
            findings.append(warning("tools", f"No channel has {name}.", fix))
    return findings
