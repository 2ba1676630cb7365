"""`fit` with its parameters in one array, beside the plain loop that updates each in turn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dlkit
from dlkit import nn
from dlkit.backend import to_device, to_host
from dlkit.nn._loop.run import WORTH_JOINING

X = np.random.default_rng(0).standard_normal((2 * WORTH_JOINING, 3), np.float32)
Y = (X[:, 0] > X[:, 1]).astype(int)

OPTIMIZERS = {
    "plain": lambda: nn.SGD(0.1),
    "momentum": lambda: nn.SGD(0.1, momentum=0.9, weight_decay=0.01, clip_norm=0.5),
    "late momentum": lambda: nn.SGD(0.1, momentum=nn.schedules.piecewise({0: 0, 1: 0.9})),
    "adam": lambda: nn.Adam(nn.schedules.linear(0.05, 0, epochs=4), l1=0.01),
    "max-norm": lambda: nn.Adam(0.05, max_norm=0.5),
    "spared biases": lambda: nn.Adam(0.05, weight_decay=0.1, decay_biases=False),
}


def network():
    return nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2), seed=0)


def fit(model, optimizer, epochs=1, **options):
    options = {"loss": nn.CrossEntropyLoss(), "shuffle": False, "progress": False} | options
    return nn.fit(model, X, Y, optimizer=optimizer, epochs=epochs, batch_size=2, **options)


def by_hand(model, optimizer, epochs=1, steps=WORTH_JOINING):
    for _ in range(epochs):
        for i in range(0, 2 * steps, 2):
            x, y = X[i : i + 2], Y[i : i + 2]
            optimizer.step(nn.value_and_grad(model, nn.CrossEntropyLoss(), x, y)[1])
        optimizer.epoch += steps == WORTH_JOINING


def assert_same(ours, theirs):
    for a, b in zip(ours.parameters(), theirs.parameters(), strict=True):
        assert_allclose(to_host(a.data), to_host(b.data), atol=1e-5)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_it_takes_the_same_steps_even_as_a_layer_is_unfrozen(backend, name):
    models = network(), network()
    for model, train in zip(models, (fit, by_hand), strict=True):
        optimizer = OPTIMIZERS[name]()
        model[0].weight.trainable = False
        train(model, optimizer, epochs=2)
        by_hand(model, optimizer, steps=1)  # from the state that `fit` left
        model[0].weight.trainable = True
        train(model, optimizer)
    assert_same(*models)


@pytest.mark.parametrize("view", [lambda w: w, lambda w: w.T], ids=["same", "transposed"])
def test_parameters_that_share_memory_take_each_others_steps(backend, view):
    models = [nn.Sequential(nn.Linear(3, 3), nn.Tanh(), nn.Linear(3, 3), seed=0) for _ in range(2)]
    for model, train in zip(models, (fit, by_hand), strict=True):
        model[2].weight.data = view(model[0].weight.data)
        train(model, nn.Adam(0.05))
    assert_same(*models)


def test_an_array_that_the_user_holds_follows_the_training(backend):
    model = network()
    held, first, seen = model[0].weight.data, to_host(model[0].weight.data).copy(), []
    fit(model, nn.Adam(0.05), 2, callbacks=[lambda *_: seen.append(to_host(held).copy())])
    assert model[0].weight.data is held
    assert abs(seen[0] - first).max() > 0.1 and abs(seen[1] - seen[0]).max() > 0.01


def test_a_users_loss_sees_each_steps_weights_in_an_array_that_it_holds(backend):
    model, seen = network(), set()
    held = model[0].weight.data

    def loss(z, y):
        seen.add(to_host(held).tobytes())
        return nn.CrossEntropyLoss()(z, y)

    fit(model, nn.Adam(0.05), loss=loss)
    assert len(seen) >= WORTH_JOINING


def test_an_interrupted_epoch_keeps_the_steps_that_it_took(backend):
    def rate(epoch):
        calls.append(epoch)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return 0.05

    calls, ours, theirs = [], network(), network()
    optimizer, reference, held = nn.Adam(rate), nn.Adam(0.05), ours[0].weight.data
    with pytest.raises(KeyboardInterrupt):
        fit(ours, optimizer)
    taken = optimizer.state[ours[0].weight]["t"]
    assert 0 < taken < WORTH_JOINING and ours[0].weight.data is held
    by_hand(theirs, reference, steps=taken)
    by_hand(ours, optimizer)
    by_hand(theirs, reference)
    assert_same(ours, theirs)


def test_a_checkpoint_resumes_with_each_parameters_state(backend, tmp_path):
    ours, theirs = network(), network()
    fit(network(), nn.Adam(0.05), checkpoint=tmp_path / "run.safetensors")
    fit(ours, nn.Adam(0.05), 2, checkpoint=tmp_path / "run.safetensors")
    by_hand(theirs, nn.Adam(0.05), 2)
    assert_same(ours, theirs)
    dlkit.save(ours, tmp_path / "model.safetensors")
    assert_same(dlkit.load(tmp_path / "model.safetensors"), theirs)


def test_divergence_puts_the_weights_back_and_forgets_the_state(backend):
    model, optimizer = network(), nn.Adam(1e38)
    with pytest.raises(nn.DivergenceError):
        nn.fit(
            model, X, to_device(X[:, :2]), loss=nn.MSELoss(), optimizer=optimizer, batch_size=2,
            progress=False,
        )  # fmt: skip
    assert_same(model, network())
    assert not optimizer.state
