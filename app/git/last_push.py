"""Why the last push failed, kept in the clone for `doctor`: a host shows its rules only to a real push."""

from contextlib import suppress
from pathlib import Path

from app.git.address import Address
from app.git.causes import Cause
from app.git.trouble import Trouble
from app.settings.git import GitSettings
from skills_store.format.document import digest

_FILE = "last-push"


def note(clone: Path, settings: GitSettings, trouble: Trouble | None) -> None:
    with suppress(OSError):
        if trouble is None:
            (clone / _FILE).unlink(missing_ok=True)
        elif trouble.cause.lasts:
            (clone / _FILE).write_text(f"{_target(settings)} {trouble.cause}")


def failure(clone: Path, settings: GitSettings) -> Cause | None:
    """The cause, unless the settings have sent pushes elsewhere since."""
    with suppress(OSError, ValueError):
        target, cause = (clone / _FILE).read_text().split()
        return Cause(cause) if target == _target(settings) else None
    return None


def _target(settings: GitSettings) -> str:
    return digest(f"{Address.parse(settings.url.get_secret_value()).url} {settings.push_to}".encode())
