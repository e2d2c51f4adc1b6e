"""The buttons and the form of a channel's set-up."""

from app.chat.actions import InChannel


class OpenSetup(InChannel, key="setup"):
    pass


class SetupForm(InChannel, key="setup_form"):
    base: str  # a mark of the set-up that it showed


class AddAlertingBot(InChannel, key="setup_bot"):
    bot: str


class TurnOnPattern(InChannel, key="setup_pattern"):
    pass


class AllowGrant(InChannel, key="grant_allow"):
    """Gives a consent, or resumes what a restore has suspended. `channel` is the one that gains by it."""

    grant: str


class EndGrant(InChannel, key="grant_end"):
    grant: str
