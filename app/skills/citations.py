"""What a post says of the text that it came from: its revision, its age, its section, and its file in git."""

from dataclasses import dataclass
from urllib.parse import quote

from app.settings.git import GitSettings
from state.records.tracking import SourceFile

_URL_CHARS = 1000  # several must fit in one message


@dataclass(frozen=True, slots=True)
class Citation:
    """It is stored in checkpoints, so its fields keep their names."""

    scope: str
    revision: int | None
    changed_at: float | None
    also_in: tuple[str, ...] = ()  # the other scopes in view that have a skill of this name
    section: str = ""  # the heading of the one that was read, if it was not the whole
    anchor: str = ""
    file_url: str = ""
    ahead: bool = False  # the skill has a change that its file lacks

    @property
    def url(self) -> str:
        """The address of its section in git, or nothing."""
        places = (f"{self.file_url}#{quote(self.anchor, safe='')}" if self.anchor else self.file_url, self.file_url)
        return next((each for each in places if self.file_url and len(each) <= _URL_CHARS), "")


def file_url(file: SourceFile, remote: GitSettings) -> str:
    """The address of the file's page, or nothing if the repository's host is not known to have one."""
    top = remote.web_url_at(file.branch)
    return f"{top}/{quote(file.path)}" if top else ""
