"""Softmax and cross-entropy in one pass."""

import numpy as np

from dlkit.backend import Array, array_module


def softmax_cross_entropy(z: Array, labels: Array, axis: int) -> tuple[Array, Array]:
    """Σ −log softmax(z)[label] and its gradient, softmax(z) − one_hot(labels), along `axis`.

    NumPy is slow to reduce short rows and to index with two arrays, so on a CPU this finds each
    row's largest score with `argmax`. It indexes the scores as one flat list.
    """
    xp = array_module(z)
    if z.ndim > 2:  # make a row of each set of scores
        rows = xp.moveaxis(z, axis, -1).reshape(labels.size, -1)
        value, dz = softmax_cross_entropy(rows, labels.ravel(), 1)
        return value, xp.moveaxis(dz.reshape(*labels.shape, -1), -1, axis)
    z = xp.ascontiguousarray(z)
    starts = xp.arange(0, z.size, z.shape[1])
    right = starts + labels
    largest = z.take(starts + z.argmax(axis=1)) if xp is np else z.max(axis=1)
    z = z - largest[:, None]  # now no exponent is positive
    p = xp.exp(z)
    totals = p.sum(axis=1)
    p /= totals[:, None]
    p.ravel()[right] -= 1
    return (xp.log(totals) - z.take(right)).sum(), p
