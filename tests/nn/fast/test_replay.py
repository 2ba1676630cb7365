"""On a GPU, training by replays gives what training step by step gives."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dlkit import nn
from dlkit.models import DBN, RBM, Autoencoder
from dlkit.nn._fast import graphs
from dlkit.nn._fast.replay import Replay
from dlkit.nn._loop import loop

RNG = np.random.default_rng(0)
X, Y = RNG.random((103, 1, 8, 8), np.float32), RNG.integers(3, size=103)  # one batch is short
ROWS = X.reshape(len(X), -1)
RATE = nn.schedules.linear(0.1, 0.01, epochs=3)
QUIET = {"epochs": 3, "batch_size": 10, "progress": False}


@pytest.fixture
def recordings(backend, monkeypatch):
    """The recordings that succeed."""
    made, record = [], graphs.record

    def counted(function):
        launch = record(function)
        made.append(function)
        return launch

    monkeypatch.setattr(graphs, "record", counted)
    return made


def fitted(*layers, x=X, optimizer=None, **options):
    model = nn.Sequential(*layers, seed=0)
    optimizer = optimizer or nn.SGD(RATE, momentum=0.9, weight_decay=1e-3, max_norm=1, clip_norm=2)
    options = {"loss": nn.CrossEntropyLoss(), **QUIET, **options}
    losses = nn.fit(model, x, Y, optimizer=optimizer, **options)["loss"]
    return [np.array(losses), *(p.data for _, p in model.named_state())]


def dense(**options):
    hidden = [nn.Linear(64, 20), nn.Sigmoid(), nn.Dropout()]
    return fitted(nn.Flatten(), *hidden, nn.Linear(20, 3), **options)


def convolutional():
    first = [nn.Conv2d(1, 4, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    second = [nn.Conv2d(4, 6, 2, groups=2), nn.Tanh(), nn.AvgPool2d(3)]
    return fitted(*first, *second, nn.Flatten(), nn.Linear(6, 3), augment=nn.random_shifts())


def recurrent():
    layers = [nn.Embedding(5, 4), nn.RNN(4, 6), nn.LSTM(6, 5), nn.LastStep(), nn.Linear(5, 3)]
    return fitted(*layers, x=(5 * ROWS[:, :7]).astype(int))


def rbm(**options):
    model = RBM(64, 9, seed=0).fit(ROWS, lr=RATE, k=2, weight_decay=0.01, **QUIET, **options)
    return [p.data for p in model.parameters()]


def belief_net():
    model = DBN(64, 9, 7, n_labels=3, seed=0).fit(ROWS, Y, **QUIET)
    model.up_down(ROWS, Y, lr=RATE, momentum=0.5, weight_decay=0.01, **QUIET)
    return [p.data for p in (*model.recognition, *model.rbms[0].parameters(), model.top.weight)]


def autoencoder():
    model = Autoencoder(64, 9, tied=True, noise=0.2, sparsity=0.1, seed=0)
    return [model.fit(ROWS, lr=RATE, momentum=0.5, **QUIET).encode.weight.data]


#: Each way to train, and how many parts of its steps are recorded in an epoch.
TRAININGS = {
    "dense": (dense, 2),
    "adam": (lambda: dense(optimizer=nn.Adam(0.01)), 1),
    "convolutional": (convolutional, 2),
    "recurrent": (recurrent, 2),
    "cd": (lambda: rbm(momentum=nn.schedules.piecewise({0: 0.5, 1: 0, 2: 0.9})), 2),
    "pcd": (lambda: rbm(persistent=True), 2),
    "belief net": (belief_net, 7),
    "autoencoder": (autoencoder, 2),
}


@pytest.mark.parametrize("name", TRAININGS)
def test_replays_change_no_result(backend, recordings, monkeypatch, name):
    train, parts = TRAININGS[name]
    replayed = train()
    assert len(recordings) == (0 if backend.xp is np else parts * QUIET["epochs"])
    monkeypatch.setattr(loop, "FEWEST_STEPS", np.inf)
    for ours, plain in zip(replayed, train(), strict=True):
        assert_allclose(backend.host(ours), backend.host(plain), atol=1e-5)


def test_a_users_layer_loss_and_update_run_at_every_step(backend):
    calls = {"layer": 0, "loss": 0, "update": 0}

    class Layer(nn.ReLU):
        def backward(self, dy, ctx):
            calls["layer"] += 1
            return super().backward(dy, ctx)

    class Loss(nn.CrossEntropyLoss):
        def total(self, z, y):
            calls["loss"] += 1
            return super().total(z, y)

    class Descent(nn.SGD):
        def update(self, w, g, lr, state):
            calls["update"] += 1
            super().update(w, g, lr, state)

    fitted(nn.Flatten(), nn.Linear(64, 3), Layer())
    fitted(nn.Flatten(), nn.Linear(64, 3), loss=Loss())
    fitted(nn.Flatten(), nn.Linear(64, 3, bias=False), optimizer=Descent(0.1))
    assert calls == dict.fromkeys(calls, 3 * 11)


def test_a_function_that_waits_for_the_gpu_is_called_as_usual(backend):
    if backend.xp is np:
        pytest.skip("nothing is recorded on the host")
    scaled = Replay(lambda x: x * float(x.sum()))
    for n in range(1, 5):
        assert backend.host(scaled(backend.array([1.0 * n]))).tolist() == [n * n]


def test_a_replay_leaves_other_arrays_alone(backend):
    if backend.xp is np:
        pytest.skip("nothing is recorded on the host")
    square = Replay(lambda x, scale: (x + 1) @ (x + 1) * scale)
    others = []
    for n, scale in enumerate([1, 1, 1, 1, 2, 2, 2]):
        x = np.full((64, 64), n, np.float32)
        given = backend.array(x)
        assert_allclose(backend.host(square(given, scale)), (x + 1) @ (x + 1) * scale)
        gc.collect()
        others += [(given, x), *((backend.array(x), x) for _ in range(4))]  # in any freed memory
    for other, x in others:
        assert_allclose(backend.host(other), x)
