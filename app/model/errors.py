"""How asking a model can fail."""

from enum import Enum


class ModelSetupError(Exception):
    """The settings or the environment are wrong. `problem` and `fix` are whole sentences."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem} {fix}")
        self.problem = problem
        self.fix = fix


class ContextTooLongError(Exception):
    """The request does not fit the model's context window."""


class ModelDownError(Exception):
    """No answer is to be had. `reason` is a short clause of our own, so it is safe to show in chat."""

    def __init__(self, reason: str, *, passing: bool = False, retry_after_s: float = 0, busy: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.passing = passing  # worth another try
        self.retry_after_s = retry_after_s
        self.busy = busy  # it timed out or has no room, so another request would fare no better
        self.server_said = ""  # masked, but it may quote the conversation, so it is for `doctor` alone


class Flaw(Enum):
    """Why a turn can neither end on a reply nor go on from it."""

    REFUSED = "The model refused to answer"
    FILTERED = "The provider's content filter stopped the model's answer"
    EMPTY = "The model gave an empty answer"
    ALL_THINKING = "The model reached its output limit before it had an answer"
    CALL_AS_TEXT = "The model wrote a tool call as text, which I never run"


class NoAnswerError(Exception):
    """The model replied, but with nothing that a turn can end on. The message is a sentence of ours, with no stop."""

    def __init__(self, flaw: Flaw) -> None:
        super().__init__(flaw.value)
        self.flaw = flaw
