"""A batch cut into shards gives what the whole batch gives, whatever the threads do."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from dlkit import nn
from dlkit.nn._fast import plan, threads

X = np.random.default_rng(0).normal(size=(37, 2, 6, 6))
Y = np.arange(37) % 3


@pytest.fixture(autouse=True)
def small_shards_on_two_threads(monkeypatch):
    monkeypatch.setattr(plan, "LEAST_WORK", 1)
    monkeypatch.setattr(plan, "LARGEST_MAP", 1)
    with threadpool_limits(2, user_api="blas"):
        yield


def network(*middle):
    layers = nn.Conv2d(2, 4, 3), nn.Tanh(), *middle, nn.Flatten(), nn.Linear(64, 3)
    return nn.Sequential(*layers, seed=0)


def step(model, loss=None, rng=0):
    value, grads = nn.value_and_grad(model, loss or nn.CrossEntropyLoss(), X, Y, rng=rng)
    return np.concatenate([[value], *(grads[p].ravel() for p in model.parameters())])


def whole_step(model, loss):
    ctx = nn.Context(training=True, needs_dx=False)
    value, dy = loss(model.forward(X, ctx), Y)
    model.backward(dy, ctx)
    return np.concatenate([[value], *(ctx.grads[p].ravel() for p in model.parameters())])


class Spy(nn.Layer):
    """Calls `action` on each shard."""

    per_example = True
    in_features = footprint = 4  # names that a user's layer may have, for its own reasons

    def __init__(self, action):
        self.action = action

    def forward(self, x, ctx):
        self.action(x)
        return x

    def backward(self, dy, ctx):
        return dy


def on_the_helper(action):
    """A layer that holds the main thread back until a helper has started on `action`."""
    started = threading.Event()

    def act(x):
        if threading.current_thread() is threading.main_thread():
            assert started.wait(300)
        else:
            started.set()
            action()

    return Spy(act)


def root_of_all_squares(output, y):
    """A loss that is no sum or mean over examples."""
    length = np.linalg.norm(output)
    return length, output / length


@pytest.mark.parametrize(
    "loss", [nn.CrossEntropyLoss(), nn.CrossEntropyLoss(reduction="sum"), root_of_all_squares]
)
def test_shards_add_up_to_the_whole_batch(loss):
    sizes = []
    model = network(Spy(lambda x: sizes.append(len(x))))
    sharded = step(model, loss)
    assert sorted(sizes) == [7, 10, 10, 10]
    assert_allclose(sharded, whole_step(model, loss), atol=1e-12)


def test_prediction_and_the_gradient_of_the_input_keep_their_order():
    model, ctx, whole = network(), nn.Context(), nn.Context()
    sharded = plan.plan(model, X)
    y = sharded.forward(X, ctx)
    assert_array_equal(model(X), y)
    assert_allclose(y, model.forward(X, whole), atol=1e-12)
    assert_allclose(sharded.backward(y, ctx), model.backward(y, whole), atol=1e-12)


def test_recurrent_layers_and_a_layer_used_twice():
    twice, x = nn.LSTM(6, 6), X[:, 0]
    model = nn.Sequential(nn.Conv1d(6, 6, 1), twice, twice, nn.LastStep(), seed=0)
    assert plan.plan(model, x) is not model
    _, grads = nn.value_and_grad(model, nn.CrossEntropyLoss(), x, Y)
    ctx = nn.Context()
    model.backward(nn.CrossEntropyLoss()(model.forward(x, ctx), Y)[1], ctx)
    for parameter in model.parameters():
        assert_allclose(grads[parameter], ctx.grads[parameter], atol=1e-12)


def test_dropout_depends_on_the_seed_and_not_on_the_threads():
    masks = []
    model = network(nn.Dropout(0.5), Spy(lambda x: masks.append((x[0] == 0).tobytes())))
    first = step(model)
    assert len(set(masks)) == 4  # each shard drops different units
    with threadpool_limits(1):
        assert_array_equal(step(model), first)
    for _ in range(10):
        assert_array_equal(step(model), first)
    assert not np.allclose(step(model, rng=1), first)


class Centre(nn.Layer):
    def forward(self, x, ctx):
        return x - x.mean(axis=0)

    def backward(self, dy, ctx):
        return dy - dy.mean(axis=0)


class CentredTanh(nn.Tanh):
    def forward(self, x, ctx):
        return super().forward(x - x.mean(axis=0), ctx)


@pytest.mark.parametrize(
    "layer", [Centre(), CentredTanh(), nn.Softmax(dim=0), nn.Parallel(nn.Sequential(Centre()))]
)
def test_a_layer_that_may_mix_examples_sees_the_whole_batch(layer):
    model = network(layer)
    assert_array_equal(step(model), whole_step(model, nn.CrossEntropyLoss()))


def blas_threads():
    return [lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"]


def test_a_small_job_stays_whole_and_on_one_core(monkeypatch):
    monkeypatch.setattr(plan, "LEAST_WORK", 8000)
    seen, expected = [], whole_step(network(), nn.CrossEntropyLoss())
    result = step(network(Spy(lambda x: seen.append((len(x), min(blas_threads()))))))
    assert seen == [(37, 1)]
    assert_allclose(result, expected, atol=1e-12)


def test_an_error_in_a_helper_reaches_the_caller_and_spoils_nothing():
    before, expected = blas_threads(), step(network())
    with pytest.raises(ZeroDivisionError):
        step(network(on_the_helper(lambda: 1 / 0)))
    assert blas_threads() == before
    assert_array_equal(step(network()), expected)


def test_ctrl_c_spoils_nothing():
    def interrupt(x):
        raise KeyboardInterrupt

    before, expected = blas_threads(), step(network())
    with pytest.raises(KeyboardInterrupt):
        step(network(Spy(interrupt)))
    assert blas_threads() == before
    assert_array_equal(step(network()), expected)


def test_helpers_follow_the_callers_errstate():
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        step(network(on_the_helper(lambda: np.ones(1) / 0)))


def test_a_shape_error_says_that_it_quotes_a_shard():
    with pytest.raises(nn.ShapeError, match="37 examples was running as shards of 10"):
        step(network(nn.MaxPool2d(2)))


def test_two_callers_at_once_and_a_call_from_inside_a_shard():
    inner, before = network(), blas_threads()
    model = network(Spy(lambda x: inner(X)))
    expected = step(model)
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(step, [model] * 12):
            assert_array_equal(result, expected)
    assert blas_threads() == before


@pytest.mark.parametrize("obstacle", ["browser", "no more threads", "one BLAS thread"])
def test_without_threads_the_result_is_the_same(monkeypatch, obstacle):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    expected, used = step(network()), set()
    monkeypatch.setattr(threads, "_pool", threads._Pool())
    if obstacle == "browser":
        monkeypatch.setattr(sys, "platform", "emscripten")
        monkeypatch.delattr(threads, "blas_libraries")  # threadpoolctl is not there either
    elif obstacle == "no more threads":
        monkeypatch.setattr(threading.Thread, "start", refuse)
    else:
        threadpool_limits(1, user_api="blas")
    result = step(network(Spy(lambda x: used.add(threading.current_thread()))))
    assert used == {threading.main_thread()}
    assert threads._pool.size == 0
    assert_array_equal(result, expected)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_starts_helpers_of_its_own():
    expected = step(network(on_the_helper(lambda: None)))

    def in_child():
        assert_array_equal(step(network(on_the_helper(lambda: None))), expected)

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0


def test_nothing_is_sharded_on_a_gpu(double):
    model = network()
    assert plan.plan(model, double.array(X)) is model


def test_fit_sizes_up_each_shape_once_an_epoch_and_sees_what_a_callback_changes(monkeypatch):
    make, planned, sizes = plan._make_plan, [], []
    monkeypatch.setattr(plan, "_make_plan", lambda m, x: planned.append(len(x)) or make(m, x))
    spy = Spy(lambda x: sizes.append(len(x)))

    def stop_sharding(model, history):
        if spy.per_example:
            assert max(sizes) < 16
            sizes.clear()
        spy.per_example = False

    nn.fit(
        network(spy), np.tile(X, (3, 1, 1, 1))[:80], np.arange(80) % 3,
        loss=root_of_all_squares, optimizer=nn.SGD(0.01), epochs=2, batch_size=21,
        callbacks=[stop_sharding], progress=False,
    )  # fmt: skip
    assert planned[-4:] == [21, 17, 21, 17] and len(planned) <= 5  # one more to check the targets
    assert sizes == [21, 21, 21, 17]


def test_layers_that_share_a_ctx_are_caught_inside_shards():
    class Twice(nn.Tanh):
        per_example = True

        def forward(self, x, ctx):
            return nn.Tanh().forward(super().forward(x, ctx), ctx)

    assert plan.plan(network(Twice()), X).count > 1
    with pytest.raises(nn.GradientError, match=r"ctx\.child"):
        step(network(Twice()))
