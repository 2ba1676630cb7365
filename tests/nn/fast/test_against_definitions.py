"""Each tuned operation beside its plain definition, over seeded random shapes."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dlkit import data, nn
from dlkit.backend import to_host
from dlkit.nn import definitions as d
from dlkit.nn._fast import (
    conv,
    local,
    neighbourhoods,
    patches,
    pooling,
    recurrent,
    strips,
    winograd,
)

SEEDS = range(30)


def pair(rng, low, high):
    return tuple(rng.integers(low, high + 1, 2).tolist())


def image(rng, channels, size, padding):
    """A batch that the window fits, in any of the 24 layouts."""
    sides = [max(1, k - 2 * p) + rng.integers(8) for k, p in zip(size, padding, strict=True)]
    shape, order = np.array([rng.integers(1, 4), channels, *sides]), rng.permutation(4)
    x = rng.normal(size=shape[order]).transpose(np.argsort(order))
    x.flags.writeable = False
    return x


def by_definition(x, W, b, stride, padding, dy):
    """y, dx, dW and db. Each group of channels is a convolution of its own."""
    groups = x.shape[1] // W.shape[1]
    parts = (
        np.split(x, groups, 1),
        np.split(W, groups),
        np.split(b, groups),
        np.split(dy, groups, 1),
    )
    results = [
        (d.conv2d(x, W, b, stride, padding), *d.conv2d_backward(dy, x, W, stride, padding))
        for x, W, b, dy in zip(*parts, strict=True)
    ]
    return list(map(np.concatenate, zip(*results, strict=True), (1, 1, 0, 0)))


def assert_all_close(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        assert a.shape == b.shape
        assert_allclose(to_host(a), b, atol=1e-10)


def moved(backend, x):
    """`x` on the backend, in the layout that it has."""
    if backend.xp is np:
        return x
    order = np.argsort(x.strides)[::-1]
    return backend.array(x.transpose(order)).transpose(np.argsort(order).tolist())


@pytest.mark.parametrize("seed", range(60))
def test_strips_on_a_cpu_and_patches_on_a_gpu(backend, seed):
    rng = np.random.default_rng(seed)
    groups, C, O = rng.integers(1, 4, 3).tolist()
    if seed % 6 == 0:
        groups, O = 1, 32 + O  # enough filters for the channels to go last
    size, stride, padding = pair(rng, 1, 5), pair(rng, 1, 4), pair(rng, 0, 3)
    x = image(rng, groups * C, size, padding)
    W, b = rng.normal(size=(groups * O, C, *size)), rng.normal(size=groups * O)
    method, on = strips if backend.xp is np else patches, partial(moved, backend)
    y, saved = method.forward(on(x), on(W), on(b), stride, padding)
    dy = rng.normal(size=y.shape)
    grads = method.backward(on(dy), saved, on(W), stride, padding, x.shape[2:])
    assert_all_close((y, *grads), by_definition(x, W, b, stride, padding, dy))


@pytest.mark.parametrize("step", [1, 2, 6])
def test_strips_that_give_two_columns_at_once(step):
    rng = np.random.default_rng(step)
    x, W, b = (rng.normal(size=shape) for shape in [(50, 2, 9, 3 * step + 2), (6, 2, 3, 4), 6])
    stride, padding = (1, step), (1, 1)
    y, saved = strips.forward(x, W, b, stride, padding)
    assert (len(saved), y.shape[3]) == (2, 4)
    dy = rng.normal(size=y.shape)
    grads = strips.backward(dy, saved, W, stride, padding, x.shape[2:])
    assert_all_close((y, *grads), by_definition(x, W, b, stride, padding, dy))


@pytest.mark.parametrize("seed", SEEDS)
def test_winograd(seed):
    rng = np.random.default_rng(seed)
    (C, O), k, padding = pair(rng, 1, 4), 3 + seed % 3, pair(rng, 0, 3)
    x = image(rng, C, (k, k), padding)
    W, b = rng.normal(size=(O, C, k, k)), rng.normal(size=O)
    y, saved = winograd.forward(x, W, b, padding)
    dy = rng.normal(size=y.shape)
    grads = winograd.backward(dy, saved, W, padding, x.shape[2:])
    assert_all_close((y, *grads), by_definition(x, W, b, (1, 1), padding, dy))


@pytest.mark.parametrize("k", [3, 4, 5])
def test_winograd_keeps_five_digits_in_float32(k):
    rng = np.random.default_rng(k)
    x, W = rng.random((8, 32, 12, 12)), rng.normal(size=(32, 32, k, k))
    dy = rng.normal(size=(8, 32, 15 - k, 15 - k))

    def results(x, W, dy):
        y, saved = conv.convolve(x, W, None, (1, 1), (1, 1))
        assert saved.method is conv.winograd
        return y, *conv.convolve_backward(dy, W, saved, need_dx=True)

    single = results(*(a.astype(np.float32) for a in (x, W, dy)))
    for rough, exact in zip(single, results(x, W, dy), strict=True):
        assert rough.dtype == np.float32
        assert np.linalg.norm(rough - exact) < 1e-5 * np.linalg.norm(exact)


def faint_bias(rng, shape, *fans):
    return 1e-8 * rng.standard_normal(shape)


@pytest.mark.parametrize("k", [3, 5])
@pytest.mark.parametrize(
    "bias", [{"bias": False}, {"bias_init": nn.init.constant(0)}, {"bias_init": faint_bias}]
)
@pytest.mark.parametrize("case", ["blank background", "absent links", "wide padding"])
def test_a_relu_is_on_at_the_same_places_as_by_the_definition(case, bias, k):
    rng = np.random.default_rng(0)
    x, padding = rng.random((16, 32, 12, 12), np.float32) + 0.1, k if case == "wide padding" else 1
    layer = nn.Conv2d(32, 32, k, padding=padding, seed=0, **bias)
    if case == "blank background":
        x[:, :, :, 5:] = 0
    elif case == "absent links":
        x[:, :16, :, 5:] = layer.weight.data[:, 16:] = 0
    W, b = layer.weight.data, layer.bias.data if layer.bias else 0
    assert conv._suits_winograd(x, W, (1, 1), layer.padding)
    y = layer.forward(x, nn.Context())
    assert ((y > 0) != (d.conv2d(x, W, b, 1, padding) > 0)).mean() < 1e-4


def test_zero_biases_on_real_digits_get_the_direct_methods_gradient(monkeypatch):
    digits, zero = data.mnist_sample()[0][:16], {"bias_init": nn.init.constant(0), "padding": 1}
    layers = nn.Conv2d(1, 32, 3, **zero), nn.ReLU(), nn.Conv2d(32, 64, 3, **zero), nn.ReLU()
    model = nn.Sequential(*layers, nn.MaxPool2d(2), nn.Flatten(), nn.Linear(12544, 10), seed=0)

    def gradient():
        return nn.value_and_grad(model, nn.CrossEntropyLoss(), digits.x, digits.y)[1][model[2].bias]

    usual = gradient()
    monkeypatch.setattr(conv, "_suits_winograd", lambda *_: False)
    assert np.linalg.norm(usual - gradient()) < 1e-3 * np.linalg.norm(usual)


@pytest.mark.parametrize("seed", SEEDS)
def test_local_filters(seed):
    rng = np.random.default_rng(seed)
    (C, O), size = pair(rng, 1, 3), pair(rng, 1, 4)
    stride, padding = pair(rng, 1, 3), pair(rng, 0, 2)
    x = image(rng, C, size, padding)
    padded = d.pad(x, padding)
    places = d.places(padded, size, stride).tolist()
    W, dy = rng.normal(size=(*places, O, C, *size)), rng.normal(size=(len(x), O, *places))
    y, dx, dW = np.zeros_like(dy), np.zeros_like(padded), np.zeros_like(W)
    for i, j in np.ndindex(*places):  # each place is a convolution with one window
        here, out = d.window(i, j, size, stride), d.window(i, j, 1, 1)
        y[out] = d.conv2d(padded[here], W[i, j], 0)
        d_patch, dW[i, j], _ = d.conv2d_backward(dy[out], padded[here], W[i, j])
        dx[here] += d_patch

    ours, saved = local.filter_locally(x, W, stride, padding)
    grads = local.filter_locally_backward(dy, saved, W, stride, padding, x.shape[2:])
    assert_all_close((ours, *grads), (y, d.crop(dx, padding), dW))


def pooling_case(seed):
    rng = np.random.default_rng(seed)
    size, stride = ((2, 2), (2, 2)) if seed % 3 == 0 else (pair(rng, 1, 4), pair(rng, 1, 4))
    padding = tuple(int(rng.integers(k // 2 + 1)) for k in size)
    return rng, image(rng, 2, size, padding), pooling.Window(size, stride, padding)


@pytest.mark.parametrize("seed", range(60))
def test_max_pool_gives_each_gradient_to_the_first_of_the_largest(backend, seed):
    rng, x, window = pooling_case(seed)
    x = np.round(x)  # ties everywhere
    y, winners = pooling.max_pool(moved(backend, x), window)
    dy = rng.normal(size=y.shape)
    assert_array_equal(to_host(y), d.max_pool(x, *window))
    dx = pooling.max_pool_backward(moved(backend, dy), window, winners)
    assert_all_close([dx], [d.max_pool_backward(dy, x, *window)])


@pytest.mark.parametrize("seed", SEEDS)
def test_mean_pool(backend, seed):
    rng, x, window = pooling_case(seed)
    y = d.mean_pool(x, *window)
    dy = rng.normal(size=y.shape)
    x_on, dy_on = moved(backend, x), moved(backend, dy)
    ours = pooling.mean_pool(x_on, window), pooling.mean_pool_backward(dy_on, window, x_on)
    assert_all_close(ours, (y, d.mean_pool_backward(dy, x, *window)))


@pytest.mark.parametrize("seed", range(10))
def test_sum_over_channels(seed):
    rng = np.random.default_rng(seed)
    x, (before, after) = image(rng, rng.integers(1, 7), (1, 1), (0, 0)), pair(rng, 0, 4)
    sums = [x[:, max(0, c - before) : c + after + 1].sum(axis=1) for c in range(x.shape[1])]
    assert_allclose(neighbourhoods.sum_over_channels(x, before, after), np.stack(sums, axis=1))


@pytest.mark.parametrize("seed", range(10))
def test_local_mean_and_its_transpose(seed):
    rng = np.random.default_rng(seed)
    x, reach, sigma = image(rng, 3, (1, 1), (0, 0)), seed % 4, rng.uniform(0.5, 2)
    mean = neighbourhoods.local_mean(x, 2 * reach + 1, sigma)
    rows, columns = np.indices(x.shape[2:])
    for i, j in np.ndindex(x.shape[2:]):
        near = (abs(rows - i) <= reach) & (abs(columns - j) <= reach)
        w = near * np.exp(-((rows - i) ** 2 + (columns - j) ** 2) / (2 * sigma**2))
        assert_allclose(mean[:, 0, i, j], (x * w).sum(axis=(1, 2, 3)) / (3 * w.sum()))
    other = rng.normal(size=x.shape)
    back = neighbourhoods.local_mean(other, 2 * reach + 1, sigma, transposed=True)
    assert_allclose((mean * other).sum(), (x * back).sum())


@pytest.mark.parametrize("kind", ["tanh", "sigmoid", "relu", "lstm"])
@pytest.mark.parametrize("seed", range(10))
def test_recurrence(backend, kind, seed):
    rng = np.random.default_rng(seed)
    N, T, width, H = rng.integers(1, 6, 4).tolist()
    rows = 4 * H if kind == "lstm" else H
    inputs = [
        rng.normal(size=shape) for shape in [(N, T, width), (rows, width), (rows, H), (rows,)]
    ]
    dy = rng.normal(size=(N, T, H))
    x, W, U, b, dy_on = (moved(backend, a) for a in (*inputs, dy))
    if kind == "lstm":
        y, saved = recurrent.lstm(x, W, U, b)
        grads = recurrent.lstm_backward(dy_on, saved, W, U, need_dx=True)
        h, expected = d.lstm(*inputs)[0], d.lstm_backward(dy, *inputs)
    else:
        y, saved = recurrent.elman(x, W, U, b, kind)
        grads = recurrent.elman_backward(dy_on, saved, W, U, kind, need_dx=True)
        h, expected = d.rnn(*inputs, kind), d.rnn_backward(dy, *inputs, kind)
    assert_all_close((y, *grads), (np.stack(h[1:], axis=1), *expected))
