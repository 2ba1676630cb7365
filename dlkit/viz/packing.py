"""Frames as compact JSON, the one form in which any driver hands them to `web/stage.js`.

The text is `{"pool": [...], "runs": [[frame, ...], ...]}`. Anything long is kept once in the pool
and referred to as `{"$": index}`, because most of a frame repeats the frame before.
"""

import json
import math
import re
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from dlkit import languages
from dlkit.viz.panels import Frame
from dlkit.viz.wording import say

PICTURES = {"field", "images"}
_REFERENCE = re.compile(r'\{"\$":\d+\}')
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class Packer:
    """Collects runs of frames that share one pool. Their words are in `language`, or the current.

    >>> from dlkit.viz import Status
    >>> packer = Packer()
    >>> hashes = packer.add([[Status("Ready")]])
    >>> json.loads(packer.text())["runs"]
    [[[{'$': 0}]]]
    """

    def __init__(self, language: str | None = None) -> None:
        self._language = language
        self._pool: dict[str, str] = {}
        self._arrays: dict[tuple[Any, ...], str] = {}
        self._hashes: dict[str, str] = {}
        self._runs: list[str] = []
        self.size = 0

    def add(self, frames: list[Frame]) -> list[int]:
        """Add one setting's frames, and return a hash of each that is the same in any packer."""
        with languages.using(self._language):
            texts = [_list(map(self._pack, frame)) for frame in frames]
        self._runs.append(_list(texts))
        self.size += len(self._runs[-1])
        return [self._hash(text) for text in texts]

    def text(self) -> str:
        """Everything added so far."""
        return f'{{"pool":{_list(self._pool)},"runs":{_list(self._runs)}}}'

    def _pack(self, value: Any, *, picture: bool = False) -> str:
        if isinstance(value, str):
            return _encode(say(value))
        if isinstance(value, float | np.floating):
            return f"{value:.4g}" if math.isfinite(value) else "null"
        if isinstance(value, np.ndarray):
            key = (picture, value.shape, value.dtype, value.tobytes())
            if key not in self._arrays:
                self._arrays[key] = self._share(_picture(value) if picture else _numbers(value))
            return self._arrays[key]
        if is_dataclass(value):
            parts = [f'"kind":"{type(value).__name__}"']
            for field in fields(value):
                part = getattr(value, field.name)
                if field.name == "colour":  # a name for the page's script, and not for the reader
                    parts.append(f'"colour":{_encode(part)}')
                elif part is not None and part is not False:
                    parts.append(
                        f'"{field.name}":{self._pack(part, picture=field.name in PICTURES)}'
                    )
            return self._share("{" + ",".join(parts) + "}")
        if isinstance(value, dict):  # as pairs, because JavaScript reorders keys that are numbers
            return self._pack([(str(key), part) for key, part in value.items()])
        if isinstance(value, list | tuple | range):
            return self._share(_list(map(self._pack, value)))
        return _encode(value.item() if isinstance(value, np.generic) else value)

    def _share(self, text: str) -> str:
        if len(text) < 32:
            return text
        if text not in self._pool:
            self._pool[text] = f'{{"$":{len(self._pool)}}}'
            self._hashes[self._pool[text]] = str(self._hash(text))
            self.size += len(text)
        return self._pool[text]

    def _hash(self, text: str) -> int:
        return hash(_REFERENCE.sub(lambda match: self._hashes[match[0]], text))


def _list(texts: Any) -> str:
    return "[" + ",".join(texts) + "]"


def _numbers(array: np.ndarray) -> str:
    """Four figures are finer than a pixel. What is not finite becomes null, and is not drawn."""
    if array.ndim > 1:
        return _list(map(_numbers, array))
    if array.dtype.kind in "iu":
        return _encode(array.tolist())
    return _list(f"{x:.4g}" if math.isfinite(x) else "null" for x in np.ravel(array).tolist())


def _picture(array: np.ndarray) -> str:
    """256 levels, as differences along both axes: small numbers that compress well."""
    array = np.nan_to_num(array, nan=0.5, posinf=1, neginf=0)
    low, high = float(array.min()), float(array.max())
    levels = (
        np.rint((array - low) * (255 / (high - low or 1))).astype(int).reshape(-1, array.shape[-1])
    )
    steps = levels.copy()
    steps[1:] -= levels[:-1]
    steps[:, 1:] -= steps[:, :-1].copy()
    return _encode(
        {
            "shape": array.shape,
            "low": float(f"{low:.5g}"),
            "high": float(f"{high:.5g}"),
            "steps": steps.ravel().tolist(),
        }
    )
