"""The two ways in which the sandbox says no."""


class SlackError(Exception):
    """What Slack would answer to the app: `ok: false` with this code."""

    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(f"{code}: {detail}" if detail else code)
        self.code = code
        self.detail = detail


class Impossible(Exception):
    """Something that a person could not do in Slack, such as pressing a button that is not there."""
