"""Olshausen and Field (1996): a sparse code for photographs has localised, oriented atoms."""

import numpy as np

from dlkit import data, nn
from dlkit.backend import Array, array_module, to_device, to_host
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.gabor import extent, fit_gabor
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.models import PCA, SparseCoder
from dlkit.models.sparse._atoms import unit_rows
from dlkit.nn.second_order import minimise

#: The setting of Olshausen's own program, rescaled for patches of variance 1.
PENALTY = 0.22


def log_codes(X: Array, D: Array, line_searches: int = 10) -> tuple[Array, float]:
    """Codes that make ½‖x − hD‖² + PENALTY Σ log(1 + h²) small, and its mean over the rows of X."""
    xp = array_module(X)

    def loss(h: Array) -> tuple[float, Array]:
        H = h.reshape(len(X), -1)
        residual = X - H @ D
        value = (residual**2).sum() / 2 + PENALTY * xp.log1p(H**2).sum()
        return float(value), (PENALTY * 2 * H / (1 + H**2) - residual @ D.T).ravel()

    matches = X @ D.T / (D**2).sum(axis=1)
    h, values = minimise(loss, matches.ravel(), line_searches=line_searches)
    return h.reshape(len(X), -1), values[-1] / len(X)


def update(D: Array, variance: Array, X: Array, H: Array, lr: float) -> None:
    """The paper's step, in place. `variance` is a running mean of each atom's h².

    Longer atoms would dodge the penalty, so each one's length is steered to keep that mean at 1.
    """
    variance += 0.1 * ((H**2).mean(axis=0) - variance)
    length = (D**2).sum(axis=1) ** 0.5 * variance**0.02
    D[:] = length[:, None] * unit_rows(D + lr * H.T @ (X - H @ D) / len(X))


def _learn(run: Run, size: int, atoms: int, rounds: int, n: int) -> Trial:
    """Both methods' atoms and losses, from the same fresh whitened patches in every round."""
    photographs = [data.whiten(image) for image in data.photographs()]

    def one_round(state: Trial, i: int) -> None:
        x = data.patches(photographs, n, size, seed=1000 * (run.seed + 1) + i)
        lr = min(0.5, 1 - i / rounds)
        state["coder"].fit(x, epochs=1, lr=lr, progress=False)
        losses = []
        for (X,) in nn.batches(to_device(x.reshape(n, -1)), batch_size=100):
            H, loss = log_codes(X, state["D"])
            update(state["D"], state["variance"], X, H, lr / 5)
            losses.append(loss)
        state["loss"].append(float(np.mean(losses)))

    coder = SparseCoder(size**2, atoms, penalty=1.5, steps=30, seed=run.seed)
    variance = to_device(np.ones(atoms, np.float32))
    start = {"coder": coder, "D": coder.dictionary.data.copy(), "variance": variance, "loss": []}
    return run.repeat("dictionaries", start, one_round, rounds)


def _describe(D: np.ndarray, size: int) -> Trial:
    fits = [fit_gabor(atom) for atom in D.reshape(-1, size, size)]
    return {
        "gabor": 100 * float(np.mean([fit.explained >= 0.8 for fit in fits])),
        "explained": 100 * float(np.median([fit.explained for fit in fits])),
        "extent": 100 * float(np.median(extent(D))),
        "angles": np.histogram([fit.angle for fit in fits], 12, (0, 180))[0].tolist(),
    }


def _trial(run: Run) -> Trial:
    size, atoms, rounds, n = run.choose(tiny=(6, 8, 6, 3000), default=(16, 192, 40, 10_000))
    learned = _learn(run, size, atoms, rounds, n)
    coder, x = learned["coder"], data.whitened_patches(n, size, seed=run.seed)
    run.ship("olshausen-1996", coder)
    paper, lasso = (_describe(to_host(D), size) for D in (learned["D"], coder.dictionary.data))
    return {
        **paper,
        **{f"lasso {key}": value for key, value in lasso.items()},
        "pca extent": 100 * float(np.median(extent(PCA(atoms).fit(x).components))),
        "active": float(np.count_nonzero(coder.transform(x)) / n),
        "curves": {
            "loss in each round": learned["loss"],
            "the lasso's loss in each round": coder.history["loss"],
            "atoms in each 15° of orientation": paper["angles"],
        },
    }


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    rows = {
        "Atoms that a Gabor function fits to 80% or better (%)": "gabor",
        "Share of an atom that its Gabor function explains (median, %)": "explained",
        "Pixels that hold 80% of an atom's energy (median, %)": "extent",
        "The same for PCA's components": "pca extent",
        "With the lasso: atoms fitted to 80% or better (%)": "lasso gabor",
        "With the lasso: share of an atom explained (median, %)": "lasso explained",
        "With the lasso: pixels that hold 80% of the energy (median, %)": "lasso extent",
        "With the lasso: atoms used in a patch (mean)": "active",
    }
    return {label: summarise(trial[key] for trial in trials) for label, key in rows.items()}


EXPERIMENT = Experiment(
    name="olshausen-1996",
    title="Sparse coding of photographs learns localised, oriented filters",
    seeds=5,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    headline=Headline(higher_is_better=True, other_data="seven photographs"),
    departures=(
        "The paper shows its 192 atoms of 16 × 16 pixels as pictures. The Gabor fits and the "
        "measure of extent are ours, so there is no published figure to set beside them.",
        "The paper used scenes of nature. Our 400,000 patches come from seven photographs in "
        "scikit-image, several of which show people and machines.",
        "As in the paper, the penalty is log(1 + h²) and codes come from conjugate gradient. We "
        "make ten line searches for each batch of 100 patches, where it solves for each patch "
        "alone. The penalty's weight is that of Olshausen's own program.",
        "The rate is 0.1, and falls towards 0 over the second half of training. It was chosen from "
        "four schedules by the loss and the Gabor fits on another seed.",
        "The runs with the lasso are not in the paper. They give the atoms that the chapter shows. "
        "Their penalty is 1.5 Σ|h|, with 30 steps of fast ISTA, a method from 2009. Their rate, "
        "0.5, was chosen from three in the same way.",
    ),
)
