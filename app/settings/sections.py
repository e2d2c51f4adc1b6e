"""The tables of `skillbook.toml`, with their defaults."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from app.settings.values import (
    BotId,
    ChannelId,
    ChannelScope,
    Choice,
    Command,
    Count,
    Folder,
    GroupId,
    Many,
    Positive,
    Seconds,
    SharedScope,
    SkillName,
    Text,
    Url,
    UserId,
    with_loopback_at,
)
from app.settings.weekly import Weekly
from skills_store.scopes import ScopeLevel

DEFAULT_SEARCH_MODEL = "Xenova/all-MiniLM-L6-v2"  # what `init` writes, and `dev` uses

Trigger = Choice[Literal["mention", "message"]]


class WritePolicy(StrEnum):
    AUTO = "auto"
    APPROVERS = "approvers"
    OFF = "off"


class ConfirmPolicy(StrEnum):
    UNTRUSTED = "untrusted"
    ALWAYS = "always"
    NEVER = "never"


def folded(key: str) -> str:
    """The key in a form in which `writePolicy`, `write-policy` and `WRITE_POLICY` are the same."""
    return key.lower().replace("_", "").replace("-", "")


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _respell(cls, table: object) -> object:
        if not isinstance(table, dict):
            return table
        known = {folded(name): name for name in cls.model_fields}
        respelled: dict[str, object] = {}
        for key, value in table.items():
            name = known.get(folded(key)) or str(key)
            if name in respelled:
                raise ValueError(f"`{name}` is given twice, in two spellings")
            respelled[name] = value
        return cls._arrange(respelled)

    @classmethod
    def _arrange(cls, table: dict[str, object]) -> dict[str, object]:
        return table


class People(Table):
    users: Many[UserId] = ()
    groups: Many[GroupId] = ()

    def __bool__(self) -> bool:
        return bool(self.users or self.groups)


class Allow(Table):
    channels: Many[ChannelId] = ()
    users: Many[UserId] = ()
    groups: Many[GroupId] = ()
    bots: Many[BotId] = ()
    dms: bool = True
    guests: bool = False
    external: bool = False


class AgentSettings(Table):
    dir: Folder = Path("agent")
    skills: Many[SkillName] | None = None


class ModelSettings(Table):
    name: Text | None = None
    loopback_host: Text | None = None
    base_url: Url | None = Field(default=None, repr=False)
    timeout_s: Seconds = 120
    images: bool = True

    @field_validator("base_url")
    @classmethod
    def _outside_the_container(cls, url: str | None, info: ValidationInfo) -> str | None:
        host = info.data.get("loopback_host")
        return with_loopback_at(url, host) if url and host else url

    @model_validator(mode="after")
    def _is_named(self) -> Self:
        if self.base_url and not self.name:
            raise ValueError("`base_url` needs `name`, the model to ask that server for")
        return self


class SearchSettings(Table):
    model: Text | None = None  # a hub id, or a folder


class HttpSettings(Table):
    host: Text = "127.0.0.1"
    port: Annotated[Count, Field(le=65_535)] = 3000
    published_port: Annotated[Count, Field(le=65_535)] | None = None
    public_url: Annotated[Url, AfterValidator(lambda url: url.rstrip("/"))] | None = None


class SlackSettings(Table):
    mode: Choice[Literal["socket", "http"]] = "socket"
    api_url: Annotated[Url, AfterValidator(lambda url: url.rstrip("/") + "/")] = "https://slack.com/api/"
    command: Command = "/skillbook"
    trigger: Trigger = "mention"
    thread_trigger: Trigger = "message"
    allow: Allow = Allow()
    approvers: People = People()
    admins: People = People()


class SkillsSettings(Table):
    enabled: bool = False
    scope: Choice[ScopeLevel] | None = None
    write_policy: Choice[WritePolicy] | None = None
    confirm: Choice[ConfirmPolicy] = ConfirmPolicy.UNTRUSTED
    proposals: bool = True
    also_read: Many[SharedScope] = ()
    max_skills: Positive = 5000
    max_chars: Positive = 100_000
    catalog_chars: Positive = 8000


class LimitsSettings(Table):
    slots: Positive = 32
    turns_per_minute: Count = 0
    daily_tokens: Count = 0
    takeover_s: Seconds = 30


class AlertSettings(Table):
    bots: Annotated[Many[BotId], Field(min_length=1)]
    quiet_s: Annotated[Count, Field(le=30 * 86_400)] = 3600


def alerts_line(current: AlertSettings | None, more: Sequence[str]) -> str:
    """A channel's `alerts` as TOML, for the bots that are listed already and `more`."""
    bots = ", ".join(f'"{bot}"' for bot in (*(current.bots if current else ()), *more))
    quiet = f", quiet_s = {current.quiet_s}" if current and "quiet_s" in current.model_fields_set else ""
    return f"alerts = {{ bots = [{bots}]{quiet} }}"


class ChannelSettings(Table):
    approvers: People | None = None
    admins: People = People()
    write_policy: Choice[WritePolicy] | None = None
    skills: Many[SkillName] | None = None
    also_read: Many[SharedScope] = ()
    tools: Many[str] = ()
    trigger: Trigger | None = None
    thread_trigger: Trigger | None = None
    instructions: Annotated[str, Field(max_length=20_000)] = ""
    alerts: AlertSettings | None = None
    digest: Weekly | None = None


class PatternSettings(Table):
    """The table for channels chosen by name. Anyone can name a channel, so a name alone gives nothing."""

    also_read: Many[SharedScope] = ()
    propose_to: ChannelScope | None = None
    tools: Many[str] = ()
