"""Takes the login out of a remote's address, since git hands the address on in arguments, which anyone can see."""

import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote

# The second kind of password has a slash that was not escaped.
_WITH_LOGIN = re.compile(r"(?P<scheme>.*?://)(?P<user>[^:/\[]*)(?::(?P<password>[^/]*|(?!\d+/).*?))?@(?P<rest>[^/].*)")
_ASKS_A_HELPER = ("http://", "https://", "ftp://", "ftps://")
_HELPER = r"""!f() { printf 'username=%s\npassword=%s\n' "$SKILLBOOK_GIT_USER" "$SKILLBOOK_GIT_PASSWORD"; }; f"""


@dataclass(frozen=True, slots=True)
class Address:
    url: str = field(repr=False)
    options: tuple[str, ...] = ()  # for git, and free of secrets
    environment: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, given: str) -> Self:
        if not (found := _WITH_LOGIN.fullmatch(given)):
            return cls(given)
        scheme, user, password, rest = found.groups()
        if not scheme.lower().endswith(_ASKS_A_HELPER):  # SSH needs the user, and takes no password
            return cls(f"{scheme}{user}@{rest}")
        setting = f"credential.{scheme.rpartition('::')[2]}{rest.partition('/')[0]}"
        options = [f"--config-env={setting}.username=SKILLBOOK_GIT_USER"]
        if password is not None:  # no other helper then answers first, or stores it
            options += ["-c", f"{setting}.helper="]
        options += ["-c", f"{setting}.helper={_HELPER}"]
        login = {"SKILLBOOK_GIT_USER": user, "SKILLBOOK_GIT_PASSWORD": password or ""}
        decoded = {name: unquote(value, errors="surrogateescape") for name, value in login.items()}
        return cls(scheme + rest, tuple(options), decoded)
