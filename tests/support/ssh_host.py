"""OpenSSH's own server on the loopback address, which lets deploy keys run git and nothing else."""

import os
import pwd
import shutil
import subprocess
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

_SERVER = """\
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/authorized_keys
AuthenticationMethods {methods}
StrictModes no
SetEnv HOME={folder}
KexAlgorithms curve25519-sha256
"""
# ssh finds ~/.ssh by the user's account and not by HOME, so only settings keep it out of the developer's own.
_CLIENT = """\
IdentityFile {folder}/id_ed25519
UserKnownHostsFile {folder}/known_hosts
GlobalKnownHostsFile /dev/null
IdentityAgent none
Port {port}
"""
_READ_ONLY = """\
case $SSH_ORIGINAL_COMMAND in git-receive-pack*)
    echo 'ERROR: The key you are authenticating with has been marked as read only.' >&2
    exit 1
esac
"""


def keygen(file, passphrase=""):
    file.unlink(missing_ok=True)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", file], check=True)


class SshHost(ThreadingTCPServer):
    """Starts an sshd for each connection, as inetd does, so that a change holds at once.

    The bot's ~/.ssh is `client`, for a git that has `environment`.
    """

    def __init__(self, bare, folder):
        self.program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        if not self.program:
            pytest.skip("needs sshd, from openssh-server")
        if os.getuid() == 0:
            os.makedirs("/run/sshd", 0o755, exist_ok=True)  # root's sshd needs it, and its service makes it
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.client, self.port = folder / "sshd", folder / "ssh", self.server_address[1]
        self.folder.mkdir(), self.client.mkdir()
        self.key, self.known_hosts = self.client / "id_ed25519", self.client / "known_hosts"
        login = f"{pwd.getpwuid(os.getuid()).pw_name}@127.0.0.1"
        self.url, self.short_url = f"ssh://{login}:{self.port}{bare}", f"{login}:{bare}"
        self.environment = {"GIT_SSH_COMMAND": f"ssh -F {self.client}/config"}
        (self.client / "config").write_text(_CLIENT.format(folder=self.client, port=self.port))
        self.accept_only("publickey")
        self.change_key()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def accept_only(self, methods):
        (self.folder / "config").write_text(_SERVER.format(folder=self.folder, methods=methods))

    def change_key(self):
        keygen(self.folder / "host_key")

    def add_deploy_key(self, *, writes=True):
        """The bot's key, in place of any other."""
        gate = self.folder / "gate"
        gate.write_text(("" if writes else _READ_ONLY) + 'exec git shell -c "$SSH_ORIGINAL_COMMAND"\n')
        public = self.key.with_suffix(".pub").read_text()
        (self.folder / "authorized_keys").write_text(f'restrict,command="sh {gate}" {public}')

    def meet(self):
        """The manual's `ssh -T`, with a yes to its question."""
        words = ["-F", self.client / "config", "-o", "StrictHostKeyChecking=accept-new", "-T", "-p", str(self.port)]
        subprocess.run(["ssh", *words, "127.0.0.1"], stdin=subprocess.DEVNULL, capture_output=True)

    def set_up(self):
        """The manual's three steps."""
        keygen(self.key)
        self.add_deploy_key()
        self.meet()


class _Handler(BaseRequestHandler):
    def handle(self):
        folder = self.server.folder
        argv = [self.server.program, "-i", "-f", folder / "config", "-E", folder / "log"]
        subprocess.run(argv, stdin=self.request, stdout=self.request, stderr=subprocess.DEVNULL)
