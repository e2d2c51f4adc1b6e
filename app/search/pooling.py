"""How a model's vectors for a text's tokens become one, as sentence-transformers' settings file says."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from app.search.model_files import SearchModelError

Vector = NDArray[np.float32]

MEAN = ("mean",)

# By the name that `pooling_mode` takes, with the older key that says the same.
_MODES: dict[str, tuple[str, Callable[[Vector], Vector]]] = {
    "cls": ("cls_token", lambda tokens: tokens[0]),
    "max": ("max_tokens", lambda tokens: tokens.max(axis=0)),
    "mean": ("mean_tokens", lambda tokens: tokens.mean(axis=0)),
    "mean_sqrt_len_tokens": ("mean_sqrt_len_tokens", lambda tokens: tokens.sum(axis=0) / len(tokens) ** 0.5),
    "weightedmean": ("weightedmean_tokens", lambda tokens: np.average(tokens, 0, np.arange(len(tokens)) + 1)),
    "lasttoken": ("lasttoken", lambda tokens: tokens[-1]),
}


def modes_in(file: Path) -> tuple[str, ...]:
    """The poolings that the file names, or the mean if there is no such file."""
    try:
        said = json.loads(file.read_bytes())
        named = said.get("pooling_mode") or [mode for mode in _MODES if said.get(f"pooling_mode_{_MODES[mode][0]}")]
        modes = (named,) if isinstance(named, str) else tuple(named)
        if modes and set(modes) <= _MODES.keys():
            return modes
    except FileNotFoundError:
        return MEAN
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise SearchModelError(f"{file} cannot be read as a pooling's settings.") from error
    raise SearchModelError(f"{file} names none of the poolings {', '.join(_MODES)}.")


def pooled(tokens: Vector, modes: Sequence[str]) -> Vector:
    return np.concatenate([_MODES[mode][1](tokens) for mode in modes])
