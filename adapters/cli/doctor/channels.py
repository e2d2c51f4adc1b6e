"""Each channel's settings in force, and where each came from."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from adapters.cli.doctor.diagnosis import Diagnosis, ok, warning
from app.access.permissions import default_write_policy
from app.access.setups import Setups
from app.chat.aliases import Aliases
from app.settings import ChannelSettings, People, Settings
from app.settings.sections import AlertSettings
from app.settings.sources import origin_of
from skills_store.phrases import counted
from state.db.database import Database
from state.errors import DatabaseError
from state.records import audit, channels
from state.records.setups import Kind, Setup, Status

# The table that has the general setting, and whether a channel's own adds to that.
_GENERAL = {
    "approvers": ("slack", False),
    "admins": ("slack", True),
    "write_policy": ("skills", False),
    "skills": ("agent", False),
    "also_read": ("skills", True),
    "trigger": ("slack", False),
    "thread_trigger": ("slack", False),
}
_KEYS = {Kind.CONSENT: "also_read", Kind.APPROVERS: "approvers", Kind.TOOLS: "tools", Kind.PATTERN_TOOLS: "tools"}
_WAITS = {Status.ASKED: "is asked for", Status.SUSPENDED: "is suspended since a restore"}


@dataclass(frozen=True, slots=True)
class Configured:
    ids: list[str]  # oldest first
    fixed: ChannelSettings
    in_force: ChannelSettings
    setup: Setup = field(default_factory=Setup)
    name: str | None = None
    pattern: str | None = None
    setters: Mapping[str | None, str | None] = field(default_factory=dict)  # who last set each plain setting in Slack


Channels = Mapping[str, Configured]  # by the id that each has now


def read_channels(settings: Settings, database: Database | None) -> Channels:
    """The channels that have a table in the settings, a set-up in Slack or a pattern."""
    if database:
        with suppress(DatabaseError), database.transaction(writes=False) as connection:  # other checks report that
            aliases = Aliases()
            setups, names, found = Setups(settings, aliases, database), channels.names(connection), {}
            aliases.load(connection)
            setups.load(connection)
            configured = setups.configured()
            for key in sorted({*configured, *names}):
                if (pattern := channels.pattern_of(connection, key)) in settings.patterns or key in configured:
                    setters = {it.name: it.actor for it in audit.trail(connection, 0, [key]) if it.event == "setup"}
                    its = setups.fixed(key), setups.in_force(key), setups.of(key), names.get(key), pattern, setters
                    found[aliases.current(key)] = Configured(aliases.ids(key), *its)
            return found
    return {key: Configured([key], each, each) for key, each in settings.channels.items()}


def check_channels(settings: Settings, configured: Channels) -> Iterator[Diagnosis]:
    alike: dict[str, list[str]] = {}  # as all of a pattern's channels are
    for key, channel in configured.items():
        where = f"#{channel.name} ({key})" if channel.name else key
        alike.setdefault("\n".join(_lines(settings, channel)), []).append(where)
        for it in (each for each in channel.setup.of() if each.status in _WAITS):
            decider = "An admin" if it.kind in (Kind.APPROVERS, Kind.TOOLS) else "An approver"
            place = it.names[0] if it.kind is Kind.CONSENT else where
            what = f"tools of {channel.pattern}" if it.kind is Kind.PATTERN_TOOLS else _KEYS[it.kind]
            names = "" if it.kind is Kind.PATTERN_TOOLS else f" = {_shown(it.names)}"
            message = f"In {where}, the setting {what}{names} {_WAITS[it.status]}, and so is not in force."
            yield warning("set-up", message, f"{decider} decides that on its card in {place}.")
    other = Configured([], ChannelSettings(), ChannelSettings())
    rest = "Any other channel" if configured else "Any channel"
    alike.setdefault("\n".join(_lines(settings, other)), []).append(rest)
    yield from (ok("set-up", f"{', '.join(places)}:\n{lines}") for lines, places in alike.items())


def _lines(settings: Settings, channel: Configured) -> Iterator[str]:
    for key in ChannelSettings.model_fields:
        found = [*_own(settings, channel, key)]
        table, adds = _GENERAL.get(key, ("", False))
        if table and (adds or not found):
            value, origin = getattr(getattr(settings, table), key), "the default"
            if key in getattr(settings, table).model_fields_set:
                origin = f"the general {table}.{key}, {origin_of(settings, table, key)}"
            elif key == "write_policy":
                own, general = channel.in_force, settings.slack
                anyone = general.admins or own.admins or (general.approvers if own.approvers is None else own.approvers)
                value = default_write_policy(settings.skill_scope, has_approvers=bool(anyone))
            found += [(value, origin)] if value or origin != "the default" else []
        yield from (f"{key} = {_shown(value, key)} ({origin})" for value, origin in found)
    if (pattern := settings.patterns.get(channel.pattern or "")) and pattern.propose_to:
        yield f"propose_to = {pattern.propose_to} (the pattern {channel.pattern})"


def _own(settings: Settings, channel: Configured, key: str) -> Iterator[tuple[object, str]]:
    """The values of a setting that are this channel's own, each with where it came from."""
    value, setup = getattr(channel.in_force, key), channel.setup
    grants = [each for each in setup.of() if each.kind is not Kind.PATTERN_TOOLS and _KEYS[each.kind] == key]
    if is_fixed := key in channel.fixed.model_fields_set:
        table = next(each for each in reversed(channel.ids) if settings.channel(each) is channel.fixed)
        hides = "; it overrides the set-up in Slack" if grants or key in setup.values else ""
        yield value, origin_of(settings, "channels", table, key) + hides
    elif key in setup.values:
        yield value, f"Slack, by {channel.setters.get(key) or setup.by}"
    elif key in channel.in_force.model_fields_set:
        for it in grants:
            if it.status is Status.LIVE:
                yield it.names if it.kind is Kind.CONSENT else value, f"Slack, by {it.by}"
            elif it.kind is Kind.APPROVERS:
                yield value, "Slack, suspended"
    if pattern := settings.patterns.get(channel.pattern or ""):
        if key == "also_read" and (read := [*filter(None, (pattern.propose_to, *pattern.also_read))]):
            yield tuple(dict.fromkeys(read)), f"the pattern {channel.pattern}"
        if key == "tools" and pattern.tools and setup.live(Kind.PATTERN_TOOLS) and not is_fixed:
            yield pattern.tools, f"the pattern {channel.pattern}, while there is no guest or outsider"


def _shown(value: object, key: str = "") -> str:
    match value:
        case str() if key == "instructions":
            return counted(len(value), "character")
        case People():
            return _shown((*value.users, *value.groups))
        case AlertSettings():
            return f"{_shown(value.bots)}, quiet for {value.quiet_s:,} s"
        case tuple():
            return ", ".join(map(str, value)) or "none"
    return str(value)
