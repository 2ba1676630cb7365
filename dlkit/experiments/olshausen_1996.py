"""Olshausen and Field (1996): a sparse code for photographs has localised, oriented atoms."""

import numpy as np

from dlkit import data
from dlkit.backend import to_host
from dlkit.experiments.experiment import Experiment, Trial
from dlkit.experiments.gabor import extent, fit_gabor
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.models import PCA, SparseCoder


def learn(run: Run, *, size: int, atoms: int, rounds: int, patches: int) -> SparseCoder:
    """Learn atoms of `size` × `size` pixels, from fresh whitened patches in every round."""
    photographs = [data.whiten(image) for image in data.photographs()]

    def one_round(coder: SparseCoder, i: int) -> None:
        x = data.patches(photographs, patches, size, seed=1000 * (run.seed + 1) + i)
        coder.fit(x, epochs=1, lr=min(0.5, 1 - i / rounds), progress=False)

    coder = SparseCoder(size**2, atoms, penalty=1.5, steps=30, seed=run.seed)
    return run.repeat("dictionary", coder, one_round, rounds)


def _trial(run: Run) -> Trial:
    size, atoms, rounds, n = run.choose(tiny=(6, 8, 6, 1000), default=(16, 192, 40, 10_000))
    coder = learn(run, size=size, atoms=atoms, rounds=rounds, patches=n)
    run.ship("olshausen-1996", coder)
    x, D = data.whitened_patches(n, size, seed=run.seed), to_host(coder.dictionary.data)
    fits = [fit_gabor(atom) for atom in D.reshape(-1, size, size)]
    return {
        "gabor": 100 * float(np.mean([fit.explained >= 0.8 for fit in fits])),
        "explained": 100 * float(np.median([fit.explained for fit in fits])),
        "extent": 100 * float(np.median(extent(D))),
        "pca_extent": 100 * float(np.median(extent(PCA(atoms).fit(x).components))),
        "active": float(np.count_nonzero(coder.transform(x)) / n),
        "loss": coder.history["loss"],
        "angles": np.histogram([fit.angle for fit in fits], 12, (0, 180))[0].tolist(),
    }


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    def each(key: str) -> list[float]:
        return [trial[key] for trial in trials]

    rows = {
        "Atoms that a Gabor function fits to 80% or better (%)": np.mean(each("gabor")),
        "The same: standard deviation over seeds": np.std(each("gabor")),
        "Share of an atom that its Gabor function explains (median, %)": np.mean(each("explained")),
        "Pixels that hold 80% of an atom's energy (median, %)": np.mean(each("extent")),
        "The same for PCA's components": np.mean(each("pca_extent")),
        "Atoms used in a patch (mean)": np.mean(each("active")),
    }
    return {label: {"paper": None, "ours": float(value)} for label, value in rows.items()}


def _curves(trials: list[Trial]) -> dict[str, list[float]]:
    names = {"loss": "loss in each round", "angles": "atoms in each 15° of orientation"}
    return {
        f"{name}, seed {seed}": [round(value, 3) for value in trial[key]]
        for key, name in names.items()
        for seed, trial in enumerate(trials)
    }


EXPERIMENT = Experiment(
    name="olshausen-1996",
    title="Sparse coding of photographs learns localised, oriented filters",
    seeds=5,
    trial=_trial,
    metrics=_metrics,
    curves=_curves,
    headline=Headline(
        higher_is_better=True, other_data="seven photographs", later_methods="fast ISTA"
    ),
    departures=(
        "The paper shows its 192 atoms of 16 × 16 pixels as pictures. The Gabor fits and the "
        "measure of extent are ours, so there is no published figure to set beside them.",
        "The paper used scenes of nature. Our 400,000 patches come from seven photographs in "
        "scikit-image, several of which show people and machines.",
        "The penalty is 1.5 Σ|h| on patches of variance 1, where the paper's main one is "
        "log(1 + h²). Codes come from 30 steps of fast ISTA.",
        "Atoms are kept at length 1, and each one's step is divided by a measure of its use. The "
        "rate, 0.5, was chosen from three by the Gabor fits on another seed. It falls towards 0 "
        "over the second half of training.",
    ),
)
