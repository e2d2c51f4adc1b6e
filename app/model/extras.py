"""The pip extras that providers need, and how to add one to this very installation."""

import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from app.model.errors import ModelSetupError

LIBRARIES = {"azure": "azure.identity", "bedrock": "boto3", "google": "google.genai"}

_IMAGE_MARK = "in-image"  # the Dockerfile puts it in the environment's folder


def require_extra(extra: str, needed_by: str) -> None:
    if not _is_installed(LIBRARIES[extra]):
        raise ModelSetupError(f"{needed_by} needs skillbook[{extra}], which is not installed. {_how_to_add(extra)}")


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
    clone = Path(__file__).parents[2]
    wanted = ["-e", f"{clone}[{extra}]"] if (clone / "pyproject.toml").is_file() else [f"skillbook[{extra}]"]
    pip = shlex.join([sys.executable, "-m", "pip", "install", *wanted])
    if _is_installed("pip"):
        return f"Run: {pip}"
    if shutil.which("uv"):  # which makes environments without pip, as `make run` then does
        return f"Run: {shlex.join(['uv', 'pip', 'install', '--python', sys.executable, *wanted])}"
    return f"Run: {shlex.quote(sys.executable)} -m ensurepip && {pip}"
