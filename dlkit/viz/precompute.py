"""The site's driver: run a live figure at every setting while the book is built."""

import base64
import itertools
import math
import zlib
from collections.abc import Sequence
from typing import Any

from dlkit import languages
from dlkit.viz.controls import Control
from dlkit.viz.figure_function import FigureFunction
from dlkit.viz.packing import Packer
from dlkit.viz.wording import say

MOST_SETTINGS = 2000
#: Characters of JSON in a chunk, about 60 kB compressed. A page loads only the chunks it needs.
CHUNK = 250_000


def precompute(figure: FigureFunction, others: Sequence[str] = ()) -> dict[str, dict[str, Any]]:
    """For English and the `others`: the controls, and every setting's frames in compressed chunks.

    Each setting is run once. They are numbered as `itertools.product` orders them, and chunk `i`
    begins with setting `starts[i]`. Raises `ValueError` if moving a control would change nothing.
    """
    controls, codes = _varied(figure), [languages.ENGLISH, *others]
    counts = [len(control.values) for control in controls.values()]
    if math.prod(counts) > MOST_SETTINGS:
        raise ValueError(
            f"{figure.name} has {math.prod(counts):,} settings, and the limit is "
            f"{MOST_SETTINGS:,}. Give its controls fewer values."
        )
    chunks: list[dict[str, Packer]] = []
    starts, digests, plays = [], {}, False
    for number, indices in enumerate(itertools.product(*map(range, counts))):
        chosen = zip(controls.items(), indices, strict=True)
        frames = figure.frames(**{name: control.values[i] for (name, control), i in chosen})
        if not chunks or chunks[-1][languages.ENGLISH].size > CHUNK:
            chunks.append({code: Packer(code) for code in codes})
            starts.append(number)
        pictures, *_ = [packer.add(frames) for packer in chunks[-1].values()]
        digests[indices] = pictures
        plays = plays or len(set(pictures)) > 1
    _refuse_idle_controls(figure, digests)
    if figure.play and not plays:
        raise ValueError(f"In {figure.name}, playing {figure.play!r} changes nothing.")
    return {code: _results(figure, starts, [c[code] for c in chunks], code) for code in codes}


def _results(
    figure: FigureFunction, starts: list[int], packers: list[Packer], language: str
) -> dict[str, Any]:
    chunks = [base64.b64encode(zlib.compress(p.text().encode())).decode() for p in packers]
    with languages.using(language):
        return {
            "function": figure.name,
            "play": say(figure.play),
            "steer": figure.steer,
            "note": say(figure.note),
            "notInBrowser": say(figure.not_in_browser),
            "controls": [{"name": name} | c.describe() for name, c in figure.controls.items()],
            "starts": starts,
            "chunks": chunks,
        }


def _varied(figure: FigureFunction) -> dict[str, Control]:
    return {name: control for name, control in figure.controls.items() if control.precomputed}


def _refuse_idle_controls(
    figure: FigureFunction, digests: dict[tuple[int, ...], list[int]]
) -> None:
    """Each notch of each control must change the picture, for some setting of the others."""
    for axis, control in enumerate(_varied(figure).values()):
        for i in range(1, len(control.values)):
            here = [at for at in digests if at[axis] == i]
            if all(digests[at] == digests[(*at[:axis], i - 1, *at[axis + 1 :])] for at in here):
                raise ValueError(
                    f"In {figure.name}, moving {control.label!r} from {control.texts[i - 1]} "
                    f"to {control.texts[i]} changes nothing."
                )
