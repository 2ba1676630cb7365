"""Plots and the live figure for the case study on speech."""

from __future__ import annotations

from functools import cache
from itertools import pairwise, product
from typing import TYPE_CHECKING

import numpy as np

from dlkit import data, nn, viz
from dlkit.data.speech import HOP, RATE
from dlkit.figures import diagrams
from dlkit.models import DNNHMM, GMMHMM, HMM

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WORDS = ["aiu", "aeu", "uia", "eoa"]
ZOOM = 4  # pixels to a frame, so that a boundary can be a thin line


def sound(waveform: np.ndarray) -> Figure:
    """A waveform above its spectrogram, in decibels."""
    figure, (above, below) = viz.subplots(2, 1, height=4.2, sharex=True, height_ratios=[1, 2])
    seconds = len(waveform) / RATE
    above.plot(np.arange(len(waveform)) / RATE, waveform, lw=0.5)
    above.set(ylabel="pressure", yticks=[])
    decibels = 10 * np.log10(data.spectrogram(waveform).T)
    below.imshow(
        decibels, cmap="gray", origin="lower", aspect="auto", vmin=decibels.max() - 50,
        extent=(0, seconds, 0, RATE / 2), interpolation="none",
    )  # fmt: skip
    below.set(xlabel="time (s)", ylabel="frequency (Hz)")
    below.grid(False)
    return figure


def word_chain(word: str) -> Figure:
    """A word's hidden states in a row, above the frames that each of them emits."""
    d = diagrams.canvas(12.4, 4.6)
    names = ["silence", *word, "silence"]
    states = d.layers((1, 3), (11.4, 3), names, width=1.6)
    for state in states:
        x, y = state.top
        d.arrow((x - 0.35, y), (x + 0.35, y), "stay", bend=1.8)
    emitters = [0, 1, 1, 1, 2, 2, 3, 3, 3, 4]
    labels = [f"$x_{{{t + 1}}}$" for t in range(len(emitters))]
    for frame, j in zip(d.units(6.2, 0.5, labels, "grey", spacing=1.25), emitters, strict=True):
        d.arrow(states[j].bottom, frame, colour="grey", dashed=True)
    return d.figure


def trellis(start: np.ndarray, A: np.ndarray, b: np.ndarray) -> Figure:
    """Viterbi's v for each state and frame, with the best way into each and the best path."""
    d, number = diagrams.canvas(12.4, 5.4), diagrams.number
    v = [start * b[0]]
    for likelihoods in b[1:]:
        v.append(likelihoods * (v[-1][:, None] * A).max(axis=0))
    path, _ = HMM(start, A).viterbi(np.log(b))
    columns = []
    for t, x in enumerate(np.linspace(2.9, 11.1, len(b))):
        d.text(x, 5.1, f"frame {t + 1}")
        texts = [
            f"$b$ = {number(p)}\n$v$ = {number(q, 4)}" for p, q in zip(b[t], v[t], strict=True)
        ]
        colours = ["orange" if j == path[t] else "blue" for j in (0, 1)]
        columns.append(
            [d.box(x, 4 - 3 * j, texts[j], colours[j], width=2.4, height=1.2) for j in (0, 1)]
        )
    for j in (0, 1):
        d.text(0.7, 4 - 3 * j, f"state {j}")
    for (t, (before, now)), (i, j) in product(enumerate(pairwise(columns)), np.argwhere(A)):
        lost = i != (v[t] * A[:, j]).argmax()
        colour = "grey" if lost else "orange" if (i, j) == (path[t], path[t + 1]) else "ink"
        d.arrow(before[i], now[j], f"× {number(A[i, j])}", colour, dashed=lost)
    return d.figure


def hybrid() -> Figure:
    """The two recognisers, which differ in one box."""
    old, new = diagrams.panels(["GMM-HMM", "DNN-HMM"], 6, 6)
    for d, x, scorer in [
        (old, "one frame", "a few Gaussians\nfor each state"),
        (new, "11 frames", "one deep network\nfor all the states"),
    ]:
        d.layers(
            (3, 5.5), (3, 0.5), [x, scorer, "Viterbi, on each chain", "the best word"],
            ["grey", "orange", "blue", "green"], width=4.6, height=[0.8, 1.1, 0.8, 0.8],
            between=["", "$b_t(j)$", ""],
        )  # fmt: skip
    return old.figure


@cache
def _heard() -> tuple[GMMHMM, data.Recordings, data.Dataset]:
    """The chapter's GMM-HMM, and the recordings and features of the speakers it has not heard."""
    recordings = data.vowel_words()
    words, known = data.speech_features(recordings), recordings.speaker < 5
    model = GMMHMM(states=3, components=2).fit(words[known].x, words[known].y)
    return model, recordings[~known], words[~known]


def places(model: GMMHMM | DNNHMM, states: np.ndarray) -> np.ndarray:
    """Where along its word's chain each frame is: 0 and `states` + 1 are the two silences."""
    spoken = np.cumsum(states > 0) > 0
    return np.where(states > 0, (states - 1) % model.states + 1, spoken * (model.states + 1))


@viz.live(said=viz.Choice("Word spoken", WORDS), chain=viz.Choice("Align it with", WORDS))
def aligned(said: str, chain: str) -> viz.Frame:
    """A spectrogram, cut where the best path through one word's chain changes state."""
    model, recordings, words = _heard()
    i = int(np.argmax(words.y == said))
    paths, log_p = model.align([words.x[i]] * len(WORDS), WORDS)
    place = places(model, paths[WORDS.index(chain)])
    behind = log_p[WORDS.index(said)] - log_p[WORDS.index(chain)]

    bands = data.log_mel(recordings.x[i]).T[::-1]
    picture = np.maximum(bands, bands.max() - 9).repeat(ZOOM, axis=1).repeat(ZOOM + 3, axis=0)
    cuts = ZOOM * (1 + np.flatnonzero(np.diff(place)))
    picture[:, [cuts - 1, cuts]] = picture.max()  # a thinner line can vanish on a phone
    before, *stays, after = np.bincount(place, minlength=len(chain) + 2)
    sounds = ", ".join(f"{sound} {count}" for sound, count in zip(chain, stays, strict=True))
    verdict = f" That is {behind:.0f} below the chain of “{said}”." if chain != said else ""
    return [
        viz.Images(picture[None], title="Mel bands, over time"),
        viz.Curves(
            {"best path": place}, np.arange(len(place)) * HOP, xlabel="time (s)",
            ylabel="place in the chain", ylim=(-0.2, 4.2),
        ),
        viz.Status(
            f"Frames: silence {before}, {sounds}, silence {after}. The path scores "
            f"{log_p[WORDS.index(chain)]:.0f}.".replace("-", "−") + verdict.replace("-", "−")
        ),
    ]  # fmt: skip


def beliefs(model: DNNHMM, features: np.ndarray, word: str) -> Figure:
    """The network's probability for each state at each frame, and the path that Viterbi takes."""
    figure, ax = viz.subplots(height=3.6)
    p = nn.softmax(model.network(model.windows([features])))
    image = ax.imshow(p.T, cmap="amount", origin="lower", aspect="auto", vmin=0, vmax=1)
    (path,), _ = model.align([features], [word])
    ax.plot(path, ".", ms=4, color=viz.COLOURS["orange"])
    middles = (model.states + 1) / 2 + model.states * np.arange(len(model.classes))
    ax.set_yticks([0, *middles], ["silence", *model.classes])
    ax.set(xlabel="frame", ylabel="state")
    ax.grid(False)
    figure.colorbar(image, label="p(state | window)")
    return figure
