"""What can go wrong. Every message is fit to show to the user."""


class LoadoutError(Exception):
    """The base of this package's errors."""


class ConfigError(LoadoutError, ValueError):
    """A setting, a backend or a flow that cannot be used as it was given."""


class SkillListError(ConfigError, TypeError):
    """A lone string, or something else, where a tuple belongs."""


class NoChoiceError(ConfigError):
    """The backend offers no choice of skills."""


class UnknownSkillError(LoadoutError, ValueError):
    """A wanted skill is not installed, or the CLI cannot load it."""


class CliMissingError(LoadoutError):
    """The backend's command is not on PATH."""


class InexactError(LoadoutError):
    """This release of the CLI cannot be held to a loadout, so the turn was not started."""


class TurnError(LoadoutError):
    """The CLI, or the model behind it, failed."""


class TurnTimeoutError(TurnError, TimeoutError):
    """The turn ran past its `timeout_s`."""


class RoundLimitError(LoadoutError):
    """The reviewer was still not satisfied in the last round."""


class LoadoutWarning(UserWarning):
    """The turn runs, but some part of the loadout is not exact."""
