"""Why a remote cannot be used, as read from what git, ssh and curl print. Their exit codes are the same for all."""

import re
from enum import StrEnum, auto


class Cause(StrEnum):
    NO_SSH = auto()
    UNKNOWN_HOST_KEY = auto()
    CHANGED_HOST_KEY = auto()
    NO_KEY = auto()
    KEY_PERMISSIONS = auto()
    UNUSABLE_KEY = auto()
    KEY_REFUSED = auto()
    UNTRUSTED_CERTIFICATE = auto()
    WRONG_CERTIFICATE = auto()
    NO_AUTHORITY_FILE = auto()
    NO_TOKEN = auto()
    TOKEN_REFUSED = auto()
    NO_REPOSITORY = auto()
    EMPTY = auto()
    NO_BRANCH = auto()
    NO_FOLDER = auto()
    READ_ONLY = auto()
    PROTECTED = auto()  # the branch that is followed
    BRANCH_RULE = auto()  # any other
    NOT_STORED = auto()
    SAME_LINES = auto()
    OVERTAKEN = auto()
    UNKNOWN_HOST = auto()
    DOWN = auto()
    STALLED = auto()
    OTHER = auto()

    @property
    def lasts(self) -> bool:
        """Whether it is known to stay until someone mends it."""
        return self not in (Cause.OVERTAKEN, Cause.UNKNOWN_HOST, Cause.DOWN, Cause.STALLED, Cause.OTHER)


_DENIED = r"(Permission denied \(|Too many authentication failures)"
# The first that matches counts. ssh also warns of a key that it then does without, so a warning alone is no cause.
_SIGNS = (
    (Cause.NOT_STORED, r"\[remote rejected\].*\((unpacker error|unable to |failed to (update|write)|cannot lock)"),
    (Cause.BRANCH_RULE, r"\[remote rejected\]"),
    (Cause.OVERTAKEN, r"\[rejected\]"),
    (Cause.NO_SSH, r"cannot run ssh|ssh: (command )?not found"),
    (Cause.CHANGED_HOST_KEY, r"(?s:HOST IDENTIFICATION HAS CHANGED.*Host key verification failed)"),
    (Cause.UNKNOWN_HOST_KEY, r"Host key verification failed"),
    (Cause.KEY_PERMISSIONS, rf'Bad owner or permissions|(?s:": (bad permissions|Permission denied).*{_DENIED})'),
    (Cause.KEY_PERMISSIONS, rf"(?s:not accessible: Permission denied.*{_DENIED})"),
    (Cause.NO_KEY, rf"(?s:Identity file .* not accessible.*{_DENIED})"),
    (Cause.KEY_REFUSED, _DENIED),
    (Cause.NO_AUTHORITY_FILE, r"Problem with the SSL CA cert|error (setting certificate|adding trust anchors)"),
    (Cause.WRONG_CERTIFICATE, r"certificate subject name|certificate (has expired|is not yet valid)"),
    (Cause.UNTRUSTED_CERTIFICATE, r"server (certificate )?verification failed|SSL certificate (problem|\w+ verify)"),
    (Cause.NO_TOKEN, r"could not read (Username|Password)|unable to get password"),
    (Cause.TOKEN_REFUSED, r"Authentication failed for|returned error: 40[13]|HTTP 40[13]"),
    (Cause.UNKNOWN_HOST, r"Could not resolve (host|proxy)"),
    (Cause.STALLED, r"timed out|Operation too slow|Timeout was reached"),
    (Cause.DOWN, r"ssh: connect to host|Failed to connect|Couldn't connect|(returned error:|HTTP) (5\d\d|429)"),
    (Cause.DOWN, r"Connection (reset|closed)|closed by remote host|Empty reply|handshake\(\) failed|CONNECT"),
    (Cause.NO_REPOSITORY, r"repository '.*' not found|is this a git repository|Could not read from remote repository"),
)
# A push follows a fetch with the same login, so what turns it away is the want of leave to write.
_OF_A_PUSH = {Cause.TOKEN_REFUSED: Cause.READ_ONLY, Cause.NO_REPOSITORY: Cause.READ_ONLY}
_OF_THE_HOST = re.compile(r"^remote:.*", re.MULTILINE)  # a hook may say anything


def cause_of(printed: str, *, pushing: bool) -> Cause:
    own = _OF_THE_HOST.sub("", printed)
    cause = next((cause for cause, sign in _SIGNS if re.search(sign, own)), Cause.OTHER)
    return _OF_A_PUSH.get(cause, cause) if pushing else cause
