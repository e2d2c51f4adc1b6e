"""Real builds and installs of a copy of the working tree, with no network."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.paths import ROOT

UV = shutil.which("uv", path=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]))
_NOT_SOURCE = shutil.ignore_patterns(".git", ".venv", ".*_cache", ".hypothesis", "__pycache__", ".env")


def copy_checkout(folder):
    def ignore(where, names):
        return {*_NOT_SOURCE(where, names), *(("data", "dist", ".skillbook-dev") if Path(where) == ROOT else ())}

    return shutil.copytree(ROOT, folder, symlinks=True, ignore=ignore)


class Environment:
    """A virtual environment that borrows our dependencies, but not the install of this checkout."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder, self.python, self.skillbook = folder, folder / "bin/python", folder / "bin/skillbook"
        [self.packages] = folder.glob("lib/*/site-packages")
        # Python does not read the .pth files in a folder that a .pth file names.
        (self.packages / "borrowed.pth").write_text("\n".join(map(sysconfig.get_path, ("purelib", "platlib"))))
        self.variables = {"HOME": str(folder), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    def run(self, *argv, cwd=None, **variables):
        env = self.variables | variables
        done = subprocess.run(argv, cwd=cwd or self.folder, env=env, input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def pip(self, *words):
        if not UV:
            pytest.skip("needs uv, which make installs")
        self.run(UV, "--offline", "--no-config", "--no-cache", "pip", *words, "--python", self.python)

    def install(self, *what):
        self.pip("install", "--no-deps", "--no-build-isolation", *what)

    def install_as(self, kind, source):
        match kind:
            case "wheel" | "sdist":
                self.run(sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", self.folder / "dist", cwd=source)
                self.install(*(self.folder / "dist").iterdir())
            case "git":
                git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
                for words in (["init"], ["add", "."], ["commit", "-m", "All of it"]):
                    self.run(*git, *words, cwd=source)
                self.install(f"git+{source.as_uri()}")
            case "editable":
                self.install("-e", source)
