"""What the operator chose: `skillbook.toml`, `SKILLBOOK_…` variables, and secrets from the environment."""

from app.settings.errors import SettingsError
from app.settings.root import Settings
from app.settings.secrets import Secrets, secret_values
from app.settings.sections import ChannelSettings, ConfirmPolicy, PatternSettings, People, WritePolicy
from app.settings.sources import DEFAULT_FILE, load_settings

__all__ = [
    "DEFAULT_FILE",
    "ChannelSettings",
    "ConfirmPolicy",
    "PatternSettings",
    "People",
    "Secrets",
    "Settings",
    "SettingsError",
    "WritePolicy",
    "load_settings",
    "secret_values",
]
