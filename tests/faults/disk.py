"""A small file system of the run's own, which can really be filled."""

import asyncio
import errno
import os
import shutil
import subprocess
import tempfile
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

_ROOMY = "size=3g"  # a tmpfs takes only the memory that its files do
# With these, a command's mounts are its own and end with it. The first is for root.
_NAMESPACES = (("unshare", "--mount"), ("unshare", "--user", "--map-current-user", "--keep-caps", "--mount"))


def _failure(*argv):
    try:
        done = subprocess.run(argv, capture_output=True, text=True)
    except OSError as error:
        return f"{argv[0]}: {error.strerror}"
    return (done.stderr.strip().partition("\n")[0] or f"{argv[0]} failed") if done.returncode else None


def _mounting(folder):
    return "mount", "-t", "tmpfs", "-o", f"{_ROOMY},mode=700", "skillbook-faults", folder


def namespace():
    """What to put before a command so that it may mount. Empty if nothing helps."""
    with tempfile.TemporaryDirectory() as folder:
        return next((words for words in _NAMESPACES if not _failure(*words, *_mounting(folder))), ())


def why_not():
    """None if this process can have such a disk."""
    with tempfile.TemporaryDirectory() as folder:
        return _failure(*_mounting(folder)) or _failure("umount", folder)


@contextmanager
def mounted(folder):
    """Moves the folder's files to a disk that is mounted in its place, and afterwards back. Nothing may be using it."""
    folder.mkdir(exist_ok=True)
    aside = folder.with_name(f"{folder.name}.aside")
    folder.rename(aside)
    folder.mkdir()
    subprocess.run(_mounting(folder), check=True)
    try:
        subprocess.run(["cp", "-a", f"{aside}/.", folder], check=True)
        shutil.rmtree(aside)
        yield Disk(folder)
    finally:
        subprocess.run(["cp", "-a", folder, aside], check=False)
        subprocess.run(["umount", "--lazy", folder], check=True)
        aside.replace(folder)


class Disk:
    def __init__(self, folder):
        self._folder = Path(folder)

    @asynccontextmanager
    async def full(self):
        """It shrinks to little more than its files, and a file of ours takes the rest and whatever comes free."""
        self._resize(f"size={shutil.disk_usage(self._folder).used + (32 << 20)}")
        with tempfile.TemporaryFile(dir=self._folder, buffering=0) as ballast:
            _fill(ballast)
            filling = asyncio.create_task(_keep_filling(ballast))
            try:
                yield
            finally:
                filling.cancel()
                self._resize(_ROOMY)

    def _resize(self, size):
        subprocess.run(["mount", "--options-mode", "ignore", "-o", f"remount,{size}", self._folder], check=True)


def _fill(ballast):
    try:
        while True:
            os.write(ballast.fileno(), bytes(1 << 20))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise


async def _keep_filling(ballast):
    while True:
        await asyncio.sleep(0.05)
        _fill(ballast)
