"""What to say of each cause, and how to mend it. `doctor`, `sync`, the log and a channel's note all say this."""

from dataclasses import dataclass

from app.git.causes import Cause
from app.git.ssh import SshLogin
from app.settings.git import GitSettings

_TOKEN = "Set {variable} to the address with a token in it, as in `https://USER:TOKEN@HOST/REPOSITORY.git`."
_AUTHORITY = "Set `GIT_SSL_CAINFO` in .env to a PEM file with the certificate of the host's authority"
_REACH = "Check that the host is up, that the bot's machine may reach it, and the port in {table}.url."
_ADVICE = {
    Cause.NO_SSH: ("The program ssh is not installed.", "Install OpenSSH's client, or use an https:// address."),
    Cause.UNKNOWN_HOST_KEY: (
        "The host's SSH key is not in known_hosts.",
        "Connect once as the bot's user, and accept the fingerprint if it is the one that the host publishes.",
    ),
    Cause.CHANGED_HOST_KEY: (
        "The host's SSH key is not the one in known_hosts, so this may be another machine.",
        "Ask whoever runs the host for its fingerprint. If that has changed, replace the old key as the bot's user.",
    ),
    Cause.NO_KEY: (
        "The file of the bot's SSH key is missing.",
        "Put it back, or make one as the bot's user with `ssh-keygen -t ed25519 -N ''` and add it as a deploy key.",
    ),
    Cause.KEY_PERMISSIONS: (
        "The bot's SSH key or SSH settings have the wrong owner or permissions.",
        "Give the file to the bot's user, and run `chmod 600` on it.",
    ),
    Cause.UNUSABLE_KEY: (
        "The bot's SSH key has a passphrase, or its file is damaged.",
        "Take the passphrase off with `ssh-keygen -p`, load the key into an agent, or copy the whole file again.",
    ),
    Cause.KEY_REFUSED: (
        "The host refuses the bot's SSH key.",
        "Add its public half to the repository as a deploy key, and check the user in {table}.url.",
    ),
    Cause.UNTRUSTED_CERTIFICATE: (
        "The host's certificate is not trusted.",
        f"{_AUTHORITY}. If it is set, check that neither certificate has expired.",
    ),
    Cause.WRONG_CERTIFICATE: (
        "The host's certificate is for another name, or out of date.",
        "Use the name that it is for in {table}.url, or have it renewed.",
    ),
    Cause.NO_AUTHORITY_FILE: (
        "The file of trusted authorities cannot be read.",
        f"{_AUTHORITY}, and let the bot's user read it.",
    ),
    Cause.NO_TOKEN: ("The host asks for a login, and the bot has none.", _TOKEN),
    Cause.TOKEN_REFUSED: (
        "The host refuses the bot's token.",
        f"It may have expired, or lack the right to read this repository. {_TOKEN}",
    ),
    Cause.NO_REPOSITORY: (
        "There is no such repository, or the bot may not see it.",
        "Check {table}.url, and that the bot's key or token is for that repository.",
    ),
    Cause.EMPTY: ("The repository is empty.", "It needs a first commit, such as a README."),
    Cause.NO_BRANCH: ("The repository has no branch {branch}.", "Set {table}.branch."),
    Cause.NO_FOLDER: ("The branch {branch} has no folder {path}.", "Set {table}.path."),
    Cause.READ_ONLY: (
        "The bot's key or token may only read the repository.",
        "Give it write access on the host. If nothing is to be sent back, take out {table}.push_to.",
    ),
    Cause.PROTECTED: (
        "The host protects {push_to}, or a rule there refuses the bot's commits.",
        'Set {table}.push_to to a branch for pull requests, such as "skillbook", or let the bot push to {push_to}.',
    ),
    Cause.BRANCH_RULE: (
        "The host protects {push_to}, or a rule there refuses the bot's commits.",
        "Let the bot push to {push_to}, or set {table}.push_to to a branch that is not protected. "
        "For a rule about authors, set {table}.committer.",
    ),
    Cause.NOT_STORED: (
        "The host could not store the push.",
        "Check that it has room, that the bot's account may write there, and that no branch's name is in the way.",
    ),
    Cause.SAME_LINES: (
        "Someone else's commit on {push_to}, or one that a restored backup does not know, changes the same lines.",
        "Merge that branch, or delete it.",
    ),
    Cause.OVERTAKEN: ("Someone else pushed to {push_to} meanwhile.", "The next round tries again."),
    Cause.UNKNOWN_HOST: (
        "The host's name, or its proxy's, cannot be looked up.",
        "Check the name in {table}.url, and the DNS of the bot's machine.",
    ),
    Cause.DOWN: ("The host is down, or out of reach.", _REACH),
    Cause.STALLED: ("The host does not answer in time.", _REACH),
    Cause.OTHER: ("Git has failed.", "Mend the cause that git gives. `skillbook sync` and the log have its words."),
}


@dataclass(frozen=True, slots=True)
class Trouble:
    """A channel gets `problem` and `fix`, so they hold no address, no local path and none of the host's words."""

    cause: Cause
    problem: str
    fix: str
    command: str = ""  # that carries out the fix
    detail: str = ""

    @property
    def operators_fix(self) -> str:
        return f"{self.fix} Run: `{self.command}`" if self.command else self.fix


def trouble_of(cause: Cause, name: str, settings: GitSettings, detail: str = "", branch: str = "") -> Trouble:
    """The advice for the remote of this name. `branch` is the one that it follows, if that is known."""
    if cause is Cause.BRANCH_RULE and settings.push_to == branch:
        cause = Cause.PROTECTED
    variable = f"SKILLBOOK_GIT__{name.upper().replace('-', '_')}__URL"
    names = {"table": f"git.{name}", "variable": variable, "branch": branch}
    problem, fix = (each.format(**names, path=settings.path, push_to=settings.push_to) for each in _ADVICE[cause])
    command = ""
    if login := SshLogin.parse(settings.url.get_secret_value()):
        commands = {Cause.UNKNOWN_HOST_KEY: login.connect, Cause.CHANGED_HOST_KEY: f"{login.forget}; {login.connect}"}
        command = commands.get(cause, "")
    return Trouble(cause, problem, fix, command, detail)
