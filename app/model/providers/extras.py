"""A pip extra that a provider needs, and how to add it to this very installation."""

import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from app.model.errors import ModelSetupError

_IMAGE_MARK = "in-image"  # the Dockerfile puts it in the environment's folder


class Extra(NamedTuple):
    name: str  # in pyproject.toml
    library: str  # a module that it installs

    def require(self, needed_by: str) -> None:
        if not _is_installed(self.library):
            problem = f"{needed_by} needs skillbook[{self.name}], which is not installed."
            raise ModelSetupError(problem, _how_to_add(self.name))


def _is_installed(library: str) -> bool:
    try:
        return find_spec(library) is not None
    except ModuleNotFoundError:  # its parent package is missing too
        return False


def _how_to_add(extra: str) -> str:
    if Path(sys.prefix, _IMAGE_MARK).exists():
        return (
            f"Build the image with it: docker build --build-arg EXTRAS={extra} . (for Compose, EXTRAS={extra} in .env)"
        )
    # Installers take a bare name to mean the copy that is installed, wherever that came from.
    clone = Path(__file__).parents[3]
    wanted = ["-e", f"{clone}[{extra}]"] if (clone / "pyproject.toml").is_file() else [f"skillbook[{extra}]"]
    pip = shlex.join([sys.executable, "-m", "pip", "install", *wanted])
    if _is_installed("pip"):
        return f"Run: {pip}"
    if shutil.which("uv"):  # which makes environments without pip, as `make run` then does
        return f"Run: {shlex.join(['uv', 'pip', 'install', '--python', sys.executable, *wanted])}"
    return f"Run: {shlex.quote(sys.executable)} -m ensurepip && {pip}"
