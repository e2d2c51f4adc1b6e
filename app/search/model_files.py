"""Finds a search model's files: in a folder, in the hub's cache, or else on the hub."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

TOKENIZER = "tokenizer.json"
NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx")  # the first is a quarter of the size, and as good

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class SearchModelError(Exception):
    """The model cannot be had, or does not run. The message says why, in a sentence."""


@dataclass(frozen=True, slots=True)
class ModelFiles:
    tokenizer: Path
    network: Path


def find(model: str, base_dir: Path) -> ModelFiles:
    """Blocks while it downloads, with a progress bar on a terminal."""
    folder = base_dir / os.path.expanduser(model)
    if os.path.isdir(folder) or not _HUB_ID.fullmatch(model):
        return _in_folder(folder)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    with suppress(SearchModelError):
        return _from_hub(model, cached=True)
    return _from_hub(model, cached=False)


def _in_folder(folder: Path) -> ModelFiles:
    if not os.path.isdir(folder):
        raise SearchModelError(f"{folder} is not a folder, and a hub id looks like owner/name.")
    networks = [*(folder / name for name in NETWORKS), *sorted(folder.glob("onnx/*.onnx"))]
    network = next(filter(os.path.isfile, networks), None)
    if network is None or not os.path.isfile(folder / TOKENIZER):
        raise SearchModelError(f"{folder} has no {TOKENIZER if network else NETWORKS[-1]}.")
    return ModelFiles(folder / TOKENIZER, network)


def _from_hub(model: str, *, cached: bool) -> ModelFiles:
    from httpx2 import HTTPError
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, RemoteEntryNotFoundError

    absent = EntryNotFoundError if cached else RemoteEntryNotFoundError
    try:
        tokenizer = hf_hub_download(model, TOKENIZER, local_files_only=cached)
        for name in NETWORKS:
            with suppress(absent):
                return ModelFiles(Path(tokenizer), Path(hf_hub_download(model, name, local_files_only=cached)))
    except (HTTPError, OSError, ValueError) as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise SearchModelError(f"It could not be fetched from the hub, and is not a folder: {cause}.") from error
    raise SearchModelError(f"The hub has it, but with no {NETWORKS[-1]}.")
