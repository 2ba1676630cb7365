"""Hinton and Salakhutdinov's (2006) autoencoder for real-valued images, on stand-in faces.

The paper's patches were cut from the Olivetti photographs. Ours are cut from the 100 faces of
Labeled Faces in the Wild (Huang, Mattar, Lee and Learned-Miller, 2012) that scikit-image carries.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dlkit import nn
from dlkit.backend import Seed, to_device
from dlkit.errors import require
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.hinton_2006_autoencoder import fine_tune, pretrain
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.models import PCA, DeepAutoencoder

SIDE = 25
KNOWN, STRANGERS = range(80), range(80, 100)


def face_patches(n: int, faces: range, *, seed: Seed = 0) -> np.ndarray:
    """n patches of 25 × 25 pixels as rows, (n, 625), cut in turn from `faces`, from 0 to 99.

    Each is turned by up to 90° and enlarged 1.2 to 1.8 times. Brightness is shifted and scaled so
    that the pixels of the training faces have mean 0 and variance 1.
    """
    return _cut(_photographs()[np.resize(faces, n)], np.random.default_rng(seed))


def blended_patches(n: int, *, seed: Seed = 0) -> np.ndarray:
    """n patches of made-up faces: the mean face, plus a blend of two faces' differences from it.

    A network learns 80 faces by heart, but no two of these are the same.
    """
    rng, (mean, differences) = np.random.default_rng(seed), _differences()
    first, second = differences[rng.integers(len(differences), size=(2, n))]
    angle = rng.uniform(0, 2 * np.pi, (n, 1, 1))  # cos² + sin² = 1 keeps the variance
    return _cut(mean + np.cos(angle) * first + np.sin(angle) * second, rng)


@cache
def _photographs() -> np.ndarray:
    require("skimage", extra="learn")  # which brings SciPy
    from skimage.data import lfw_subset

    photographs = lfw_subset()[:100]
    return (photographs - photographs[KNOWN].mean()) / photographs[KNOWN].std()


@cache
def _differences() -> tuple[np.ndarray, np.ndarray]:
    """The mean training face, and each one's difference from it, also mirrored and shifted."""
    known = _photographs()[KNOWN]
    mean = known.mean(axis=0)
    both = np.concatenate([known - mean, (known - mean)[:, :, ::-1]])
    padded = np.pad(both, ((0, 0), (1, 1), (1, 1)), mode="edge")
    return mean, sliding_window_view(padded, (SIDE, SIDE), axis=(1, 2)).reshape(-1, SIDE, SIDE)


def _cut(pictures: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    from scipy.ndimage import map_coordinates

    n = len(pictures)
    row, column = np.indices((SIDE, SIDE)).reshape(2, -1) - SIDE // 2
    # As complex numbers, points are turned and scaled by one multiplication.
    turn = np.exp(1j * rng.uniform(-np.pi / 2, np.pi / 2, (n, 1))) / rng.uniform(1.2, 1.8, (n, 1))
    points = turn * (row + 1j * column) + (1 + 1j) * (SIDE // 2)
    # Stacked into one tall picture, all of them are read by one call.
    rows = points.real.clip(0, SIDE - 1) + SIDE * np.arange(n)[:, None]
    tall = pictures.reshape(-1, SIDE)
    return map_coordinates(tall, [rows, points.imag], np.float32, order=1, mode="nearest")


def _on_new_blends(model, loss, x, _, *, rng):  # type: ignore[no-untyped-def]
    """A step's loss and gradients, on a batch that is drawn afresh in the place of `x`."""
    new = to_device(blended_patches(len(x), seed=int(rng.integers(2**31))))
    return nn.value_and_grad(model, loss, new, new, rng=rng)


def _trial(run: Run) -> Trial:
    n, rng = run.choose(tiny=200, default=20_000), np.random.default_rng(run.seed)
    train = face_patches(n, KNOWN, seed=rng)
    views, test = (face_patches(n // 4, faces, seed=rng) for faces in (KNOWN, STRANGERS))
    hundreds = range(run.choose(tiny=2, default=200, paper=1242))  # in batches, to save memory
    blends = np.concatenate([blended_patches(100, seed=rng) for _ in hundreds])
    x = to_device(blends)
    widths = run.choose(tiny=(100,), default=(2000, 1000, 500))
    model = DeepAutoencoder(SIDE**2, *widths, 30, visible="gaussian", seed=run.seed)
    pretrain(run, "faces", model, x, run.choose(tiny=[100, 50], default=[200, 50, 50, 50]))
    epochs = run.choose(tiny=100, default=420)
    model, losses = fine_tune(
        run, "faces", model, x, epochs=epochs, lr=0.001, batch=200, gradients=_on_new_blends
    )
    pca = PCA(30).fit(train)
    return {
        "test": model.reconstruction_error(test),
        "pca": pca.reconstruction_error(test),
        "pca of blends": PCA(30).fit(blends).reconstruction_error(test),
        "views": model.reconstruction_error(views),
        "pca views": pca.reconstruction_error(views),
        "curves": {"half the training squared error": losses},
    }


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    rows = [
        ("Autoencoder: squared error of a patch from a new face", "test"),
        ("PCA of the training faces: the same", "pca"),
        ("PCA of the blended faces: the same", "pca of blends"),
        ("Autoencoder: new views of the training faces", "views"),
        ("PCA: new views of the training faces", "pca views"),
    ]
    return {label: summarise(t[key] for t in trials) for label, key in rows}


EXPERIMENT = Experiment(
    name="hinton-2006-faces",
    title="A 625-2000-1000-500-30 autoencoder codes grey faces, beside PCA",
    seeds=1,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    headline=Headline(
        rivals=(1, 2), other_data="100 small faces", later_methods="Adam", test_reads=2
    ),
    departures=(
        "The faces are a stand-in, so our errors can be compared with each other but not with the "
        "paper's 126 and 135. It cut patches from 400 Olivetti photographs. We turn and enlarge "
        "the 100 small faces that come with scikit-image, and test on 20 of them.",
        "Eighty faces are few enough to learn by heart, so the network trains on random blends of "
        "them, mirrored and shifted. We chose this with 16 of the 80 held out, after a run on the "
        "faces alone had scored 81 on the test faces. So those have been read twice.",
    ),
    shortcuts=(
        "The RBMs train on 20,000 patches. The paper has 165,600 patches in all.",
        "Fine-tuning is Adam, an optimiser from 2015, on 8.4 million new patches, and not "
        "conjugate gradient on the same ones.",
    ),
)
