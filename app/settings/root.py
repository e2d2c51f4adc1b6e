"""The whole of the settings, and the rules that span its tables."""

import os
from pathlib import Path
from typing import Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from app.model.providers import credentials_of
from app.settings.git import GitSettings, RemoteName
from app.settings.sections import (
    AgentSettings,
    ChannelSettings,
    HttpSettings,
    LimitsSettings,
    ModelSettings,
    PatternSettings,
    SearchSettings,
    SkillsSettings,
    SlackSettings,
    Table,
)
from app.settings.tools import VARIABLE, ToolsSettings
from app.settings.values import Choice, DatabaseUrl, Folder, is_id
from skills_store.scopes import Scope, ScopeLevel

# Fields that are worked out, and that a settings file cannot set.
DERIVED = ("base_dir", "settings_file", "dotenv", "patterns")

_NOTHING_SET = ChannelSettings()


class Settings(Table):
    base_dir: Folder = Field(default=Path(), validate_default=True)
    settings_file: Path | None = Field(default=None, exclude=True)
    dotenv: dict[str, str] = Field(default_factory=dict, exclude=True, repr=False)  # for its secrets to be masked
    scope: Choice[ScopeLevel] = ScopeLevel.CHANNEL
    data_dir: Folder = Field(default=Path("data"), validate_default=True)
    database_url: DatabaseUrl | None = None
    agent: AgentSettings = Field(default=AgentSettings(), validate_default=True)
    model: ModelSettings = ModelSettings()
    search: SearchSettings = SearchSettings()
    http: HttpSettings = HttpSettings()
    slack: SlackSettings = SlackSettings()
    skills: SkillsSettings = SkillsSettings()
    limits: LimitsSettings = LimitsSettings()
    tools: ToolsSettings = ToolsSettings()
    git: dict[RemoteName, GitSettings] = Field(default_factory=dict)
    channels: dict[str, ChannelSettings] = Field(default_factory=dict)
    patterns: dict[str, PatternSettings] = Field(default_factory=dict)

    @property
    def skill_scope(self) -> ScopeLevel:
        return self.skills.scope or self.scope

    def channel(self, channel_id: str) -> ChannelSettings:
        return self.channels.get(channel_id.upper(), _NOTHING_SET)

    def inherited(self, local: ChannelSettings, pattern: str | None) -> list[Scope | str]:
        """What a channel reads beside its own skills, nearest first. `pattern` is the one that its name matched."""
        found = self.patterns.get(pattern or "")
        by_pattern = filter(None, (found.propose_to, *found.also_read)) if found else ()
        return [*local.also_read, *by_pattern, *self.skills.also_read]

    @classmethod
    def _arrange(cls, table: dict[str, object]) -> dict[str, object]:
        """Splits `[channels.…]` into ids and name patterns, which take different keys."""
        both = table.get("channels")
        if not isinstance(both, dict):
            return table
        ids = {key.strip().upper(): value for key, value in both.items() if is_id(key.strip(), "CGD")}
        names = {key: value for key, value in both.items() if not is_id(key.strip(), "CGD")}
        if len(ids) + len(names) < len(both):
            raise ValueError("`channels` has two tables for one id, in different letter case; merge them")
        return table | {"channels": ids} | ({"patterns": names} if names else {})

    @field_validator("base_dir", "data_dir")
    @classmethod
    def _absolute(cls, folder: Path, info: ValidationInfo) -> Path:
        return Path(os.path.abspath(info.data.get("base_dir", Path()) / folder))

    @field_validator("agent")
    @classmethod
    def _absolute_agent(cls, agent: AgentSettings, info: ValidationInfo) -> AgentSettings:
        return agent.model_copy(update={"dir": cls._absolute(agent.dir, info)})

    @model_validator(mode="after")
    def _no_tool_has_the_models_credentials(self) -> Self:
        passed = {f"commands.{name}.env": command.env for name, command in self.tools.commands.items()}
        for name, server in self.tools.mcp.items():
            passed[f"mcp.{name}.env"] = server.env
            passed[f"mcp.{name}.headers"] = tuple(VARIABLE.findall(" ".join(server.headers.values())))
        for key, variables in passed.items():
            for variable in credentials_of(self.model.name, self.model.base_url):
                if variable in map(str.upper, variables):
                    raise ValueError(
                        f"tools.{key}: the model can sign in with {variable}, and the bot's own secrets are never "
                        "passed to a tool; give the tool a credential of its own, such as a profile or a key file"
                    )
        return self

    @model_validator(mode="after")
    def _channels_fit(self) -> Self:
        for channel_id, channel in self.channels.items():
            rights = sorted(channel.model_fields_set & {"approvers", "admins", "write_policy"})
            if rights and self.skill_scope is not ScopeLevel.CHANNEL:
                raise ValueError(
                    f"channels.{channel_id}.{rights[0]}: needs skills to be scoped by channel, since any other scope "
                    'is shared with other channels. Remove it, or set skills.scope = "channel"'
                )
            for place, name in enumerate(channel.tools, 1):
                if name not in self.tools.names:
                    raise ValueError(
                        f"channels.{channel_id}.tools (item {place}): names no [tools.mcp.NAME] or "
                        f"[tools.commands.NAME] table. Declared: {', '.join(sorted(self.tools.names)) or 'none'}"
                    )
        for name, pattern in self.patterns.items():
            for place, tool in enumerate(pattern.tools, 1):
                if tool not in self.tools.offered:
                    raise ValueError(
                        f'channels."{name}".tools (item {place}): a pattern gives only tools that have offer = true. '
                        f"Offered: {', '.join(self.tools.offered) or 'none'}"
                    )
        return self
