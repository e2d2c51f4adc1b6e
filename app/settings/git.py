"""The `[git.NAME]` tables. No error shows a value, since an address may hold a credential."""

import re
from typing import Annotated
from urllib.parse import quote

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from app.settings.sections import Table
from app.settings.values import AnyScope, Many, not_a_boolean

COMMITTER = "Skillbook <skillbook@localhost>"

_NOT_IN_A_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(?:^|/)\.|^[-/]|[./]$|\.lock(?:/|$)|^$")
_WEB_URL = re.compile(r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:/[^\s?#\\]*)?", re.IGNORECASE)
# With a scheme, or as scp writes it. The login runs to the last @, since a password may hold anything.
_HOSTED = re.compile(
    r"(?P<scheme>[a-z+]+://)?(?:.*@)?(?P<host>[\w.-]+)(?(scheme)(?P<port>:\d+)?/|:)"
    r"/*(?P<repository>[\w.-]+(?:/[\w.-]+?)+)(?:\.git)?/*",
    re.IGNORECASE | re.ASCII,
)
_PUBLIC_HOST = re.compile(r"(?:www\.|ssh\.|altssh\.)?(git(?:hub|lab)\.com)(?:[-_][\w-]+)?")  # or an SSH alias of it
_FILE_PAGES = {"github": "blob", "gitlab": "-/blob"}  # by the first part of the host's name


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", text, re.ASCII):
        raise ValueError("a remote's name has only letters, digits, - and _")
    return text


def _address(url: SecretStr) -> SecretStr:
    text = url.get_secret_value().strip()
    if not text or text[0] == "-" or not text.isprintable():
        raise ValueError("must be an address or a path that git takes, such as git@example.com:team/runbooks.git")
    if re.search(r"%(0[0ad]).*@", text, re.I):
        raise ValueError("has a line break in its user or password")
    if re.match(r"[^/:@]+:[^/@]+@[^/:]+:", text):
        raise ValueError("cannot hold a password for SSH. Use a key, or an https:// address")
    return SecretStr(text)


def _web_url(text: str) -> str:
    if re.match(r"\w+://(?:[^/]*|[^/]*:.*)@", text := text.strip()):
        raise ValueError("cannot hold a user or a password, since everyone in the channel gets the link")
    if not (text.isprintable() and _WEB_URL.fullmatch(text)):
        example = "https://git.example.com/team/runbooks/blob/main"
        raise ValueError(f"must be a web address with no ? or #, to which a file's path is added, such as {example}")
    return quote(text.rstrip("/"), safe="%/:@+=,;~[]")


def _committer(text: str) -> str:
    if not (text.isprintable() and (found := re.fullmatch(r"\s*([^<>]*?\w[^<>]*?)\s*<([^<>\s]+)>\s*", text))):
        raise ValueError("must be a name and an address, such as Skillbook <skillbook@example.com>")
    return f"{found[1]} <{found[2]}>"


def _branch(text: str) -> str:
    if _NOT_IN_A_BRANCH.search(text := text.strip().removeprefix("refs/heads/")):
        raise ValueError("must be the name of a branch")
    return text


def _folder(text: str) -> str:
    parts = [part for part in text.strip().replace("\\", "/").split("/") if part not in ("", ".")]
    if ".." in parts or not text.isprintable():
        raise ValueError("must be a folder inside the repository, such as docs/runbooks")
    return "/".join(parts)


RemoteName = Annotated[str, AfterValidator(_name)]
BranchName = Annotated[str, AfterValidator(_branch)]


class GitSettings(Table):
    url: Annotated[SecretStr, AfterValidator(_address)]
    scope: AnyScope
    branch: BranchName | None = None
    path: Annotated[str, AfterValidator(_folder)] = ""
    exclude: Many[str] = ()
    push_to: BranchName | None = None
    committer: Annotated[str, AfterValidator(_committer)] = COMMITTER
    every_s: Annotated[float, BeforeValidator(not_a_boolean), Field(ge=0, le=86_400)] = 60
    web_url: Annotated[str, AfterValidator(_web_url)] | None = None

    def web_url_at(self, followed: str | None) -> str | None:
        """`web_url`, or else the one that GitHub or GitLab has for the branch that was `followed`."""
        if self.web_url or not (found := _HOSTED.fullmatch(self.url.get_secret_value())):
            return self.web_url
        scheme, host = (found["scheme"] or "").lower(), found["host"].lower()
        if public := _PUBLIC_HOST.fullmatch(host):
            site = f"https://{(host := public[1])}"
        else:  # the port for SSH is not the site's
            site = f"{scheme}{host}{found['port'] or ''}" if scheme.startswith("http") else f"https://{host}"
        pages = _FILE_PAGES.get(host.partition(".")[0]) if "." in host else None
        return pages and f"{site}/{found['repository']}/{pages}/{quote(followed or self.branch or 'HEAD')}"
