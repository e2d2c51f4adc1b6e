"""Finds a search model's files: in a folder, in the hub's cache, or else on the hub."""

import mmap
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from app.settings.sections import DEFAULT_SEARCH_MODEL
from skills_store.disk.supporting import is_safe_path

TOKENIZER = "tokenizer.json"
NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx")  # the first is a quarter of the size, and as good
POOLING = "1_Pooling/config.json"  # sentence-transformers' file, which not every model has

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# A tensor's `location` entry as protobuf writes it, up to the name's length. The onnx package is too large for this.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")


class SearchModelError(Exception):
    """The model cannot be had, or does not run. The message says why, in a sentence."""


@dataclass(frozen=True, slots=True)
class ModelFiles:
    tokenizer: Path
    network: Path

    @property
    def pooling(self) -> Path:
        return self.tokenizer.parent / POOLING

    def weights(self) -> list[str]:
        """The files beside the network in which it keeps its weights, such as `model.onnx_data`."""
        if not self.network.stat().st_size:  # it cannot be mapped, and the runtime says what is wrong with it
            return []
        with self.network.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
            names = {graph[found.end() : found.end() + found[1][0]] for found in _LOCATION.finditer(graph)}
        return sorted(filter(is_safe_path, map(os.fsdecode, names)))


def find(model: str, base_dir: Path) -> ModelFiles:
    """The model's files. Blocks while it downloads, with a progress bar on a terminal."""
    folder = base_dir / os.path.expanduser(model)
    if os.path.isdir(folder) or not _HUB_ID.fullmatch(model):
        return _in_folder(folder)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        cached = _from_hub(model, cached=True)
    except SearchModelError:
        return _from_hub(model, cached=False)
    # A cache may have been filled without asking for the pooling file. The default model, in the image, has none.
    if not (cached.pooling.parent.is_dir() or model == DEFAULT_SEARCH_MODEL):
        with suppress(SearchModelError):
            return _from_hub(model, cached=False)
    return cached


def _in_folder(folder: Path) -> ModelFiles:
    if not os.path.isdir(folder):
        raise SearchModelError(f"{folder} is not a folder, and a hub id looks like owner/name.")
    networks = [*(folder / name for name in NETWORKS), *sorted(folder.glob("onnx/*.onnx"))]
    network = next(filter(os.path.isfile, networks), None)
    if network is None or not os.path.isfile(folder / TOKENIZER):
        raise SearchModelError(f"{folder} has no {TOKENIZER if network else NETWORKS[-1]}.")
    return ModelFiles(folder / TOKENIZER, network)


def _from_hub(model: str, *, cached: bool) -> ModelFiles:
    if (tokenizer := _fetch(model, TOKENIZER, cached)) is None:
        raise SearchModelError(f"The hub has no such model with a {TOKENIZER}, and it is not a folder.")
    if not cached and _fetch(model, POOLING, cached) is None:
        with suppress(OSError):  # the empty folder says that it was asked for, which the cache forgets of a mirror
            (tokenizer.parent / POOLING).parent.mkdir()
    for name in NETWORKS:
        if network := _fetch(model, name, cached):
            files = ModelFiles(tokenizer, network)
            for weights in files.weights():
                if _fetch(model, f"onnx/{weights}", cached) is None:
                    raise SearchModelError(f"The hub has it, but not its weights, onnx/{weights}.")
            return files
    raise SearchModelError(f"The hub has it, but with no {NETWORKS[-1]}.")


def _fetch(model: str, name: str, cached: bool) -> Path | None:
    """The path of one of the model's files, or None if it has no such file."""
    from httpx2 import HTTPError
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, name, local_files_only=cached))
    except (HTTPError, OSError, ValueError) as error:
        # A mirror's 404 lacks the hub's own header, so the library takes it for an outage, with that as its cause.
        responses = (getattr(each, "response", None) for each in (error, error.__cause__))
        if cached or any(each is not None and each.status_code == 404 for each in responses):
            return None
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise SearchModelError(f"It could not be fetched from the hub, and is not a folder: {cause}.") from error
