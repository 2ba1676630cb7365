"""Time the SVM and sparse coding beside scikit-learn: python benchmarks/svm_and_sparse_coding.py

Each row gives both libraries the same arrays and the same problem, and prints the quality that each
reached beside its time. scikit-learn's SVC trains a machine for each pair of classes, which is its
quicker way. Add --large for ten times as many digits.
"""

import sys
import warnings
from time import perf_counter

from sklearn.decomposition import MiniBatchDictionaryLearning, sparse_encode
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from dlkit import data
from dlkit.experiments.run import shipped
from dlkit.models import SVM, SparseCoder, ista
from dlkit.models.sparse.lasso import lasso_loss


def row(task, ours, theirs, quality) -> None:
    """Print the times, each the best of up to three runs, and the quality of what they made."""
    times, scores = [], []
    for make in ours, theirs:
        runs: list[float] = []
        while len(runs) < 3 and sum(runs) < 0.6:
            start = perf_counter()
            made = make()
            runs.append(perf_counter() - start)
        times.append(f"{1000 * min(runs):,.1f}")
        scores.append(f"{quality(made):.3f}")
    print("|", " | ".join([task, *times, *scores]), "|", flush=True)


def machines(task, train, test, ours, theirs) -> None:
    """Quality is the test accuracy."""
    X, X_test = (part.x.reshape(len(part), -1) for part in (train, test))
    row(
        f"{task}: fit, then predict {len(test):,}",
        lambda: SVM(**ours).fit(X, train.y).predict(X_test),
        lambda: SVC(**theirs).fit(X, train.y).predict(X_test),
        lambda y_hat: (y_hat == test.y).mean(),
    )


def sparse_coding() -> None:
    """Quality is the mean lasso loss, on patches that were not trained on."""
    X, D = data.whitened_patches(1000, 16).reshape(1000, -1), shipped("olshausen-1996").dictionary
    row(
        "lasso codes, 1,000 patches, 192 atoms",
        lambda: ista(X, D.data, 1.5, steps=50),
        lambda: sparse_encode(X, D.data, algorithm="lasso_cd", alpha=1.5),
        lambda H: lasso_loss(X, D.data, H, 1.5).mean(),
    )
    train, test = (data.whitened_patches(n, 8, seed=n).reshape(n, -1) for n in (10_000, 2000))
    peer = MiniBatchDictionaryLearning(
        64, alpha=1.5, batch_size=100, max_iter=1, fit_algorithm="cd", random_state=0
    ).set_params(tol=0, max_no_improvement=None)

    def learn():  # four of our passes reach about the loss that one of theirs does
        coder = SparseCoder(64, 64, penalty=1.5, seed=0)
        return coder.fit(train, epochs=4, progress=False).dictionary.data

    row(
        "64 atoms from 10,000 patches",
        learn,
        lambda: peer.fit(train).components_,
        lambda atoms: lasso_loss(test, atoms, ista(test, atoms, 1.5), 1.5).mean(),
    )


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)  # the quality column shows any shortfall
    print("| Task | dlkit, ms | scikit-learn | quality | scikit-learn |\n|:--|--:|--:|--:|--:|")
    train, test = data.mnist_sample()
    gaussian = {"C": 10, "width": 5}, {"C": 10, "gamma": 0.02}
    linear = {"kernel": "linear", "C": 0.1}
    machines("Gaussian, 1,000 digits", train[:1000], test[:200], *gaussian)
    if "--large" in sys.argv:
        machines("Gaussian, 10,000 digits", train, test, *gaussian)
    machines("linear, 1,000 digits", train[:1000], test[:200], linear, linear)
    for n in 200, 5000:
        points, unseen = data.moons(n, noise=0.2), data.moons(n // 5, noise=0.2, seed=1)
        machines(f"Gaussian, {n:,} points", points, unseen, {"width": 0.5}, {"gamma": 2})
    sparse_coding()


if __name__ == "__main__":
    main()
