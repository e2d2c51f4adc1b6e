"""Coding agents that carry exactly the skills chosen for them. The names in `__all__` are the public API."""

from loadouts.agent import Agent, ClaudeCodeAgent, CodexAgent, Conversation, Event, PiAgent, make_agent
from loadouts.backends import BACKENDS, Backend
from loadouts.config import AgentConfig, ClaudeCodeAgentConfig, CodexAgentConfig, Permission, PiAgentConfig
from loadouts.discovery import leaving, skills
from loadouts.errors import (
    CliMissingError,
    ConfigError,
    InexactError,
    LoadoutError,
    LoadoutWarning,
    NoChoiceError,
    RoundLimitError,
    TurnError,
    TurnTimeoutError,
    UnknownSkillError,
)
from loadouts.runner import Runner
from loadouts.skill import Skill

__all__ = [
    "BACKENDS",
    "Agent",
    "AgentConfig",
    "Backend",
    "ClaudeCodeAgent",
    "ClaudeCodeAgentConfig",
    "CliMissingError",
    "CodexAgent",
    "CodexAgentConfig",
    "ConfigError",
    "Conversation",
    "Event",
    "InexactError",
    "LoadoutError",
    "LoadoutWarning",
    "NoChoiceError",
    "Permission",
    "PiAgent",
    "PiAgentConfig",
    "RoundLimitError",
    "Runner",
    "Skill",
    "TurnError",
    "TurnTimeoutError",
    "UnknownSkillError",
    "leaving",
    "make_agent",
    "skills",
]
