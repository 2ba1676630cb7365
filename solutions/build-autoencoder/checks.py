"""Checks for the third project: PCA, deep and denoising autoencoders, and search by code."""

# ruff: noqa: F821 (an alternative may call the notebook's earlier parts)

import itertools

import numpy as np

from dlkit.grading.checks import (
    as_array,
    case,
    exercise,
    require,
    require_close,
    require_score,
    unpack,
)


def draw(rng, *shape):
    """Short numbers, easy to read in a message, and never so near 0 that they hide a term."""
    return (rng.choice([-1, 1], shape) * rng.uniform(0.2, 1.5, shape)).round(1)


def logistic(z):
    return np.exp(-np.logaddexp(0, -z))


# 1 ------------------------------------------------------------------------------------------------

ex = exercise(
    "pca",
    points=3,
    hints=[
        "The mean is over the examples, `axis=0`. C is (d, d).",
        "`values, vectors = np.linalg.eigh(C)`. Then `vectors[:, -1]` is the most important one.",
        "Transpose `vectors`, reverse the order of its rows, and keep the first k.",
    ],
)

SMALLEST = "These are the directions of least variance. `eigh` puts the largest last."
REVERSED = "The directions are right, but the most important one should come first."
NOT_CENTRED = "Subtract the mean before you form C."


@ex.cases("clouds of points")
def _(rng):
    for N, d, k in [(4, 2, 1), (9, 3, 2), (12, 5, 3)]:
        # Well-separated variances, so that each direction is well defined.
        spread = rng.normal(size=(N, d))
        spread = np.linalg.qr(spread - spread.mean(axis=0))[0] * 3 * np.arange(d, 0, -1)
        turn = np.linalg.qr(rng.normal(size=(d, d)))[0]
        yield case((spread @ turn + 4 * turn.sum(axis=0)).round(2), k)


def same_lines(U, V):
    return np.allclose(abs(np.sum(U * V, axis=1)), 1, atol=1e-3)


@ex.judge
def _(result, expected, X, k):
    mean, U = unpack(result, mean=X.shape[1:], U=(k, X.shape[1]))
    require_close(mean, expected[0], "mean")
    require(np.isclose(np.sum(U**2, axis=1), 1, atol=1e-3), "Each row of U should have length 1.")
    every = np.linalg.svd(X - mean)[2]
    require(
        same_lines(U, every[:k]),
        "The rows of U are not the directions of most variance. `eigh` gives them as columns.",
        causes={
            SMALLEST: same_lines(U, every[::-1][:k]),
            REVERSED: same_lines(U[::-1], every[:k]),
            NOT_CENTRED: same_lines(U, np.linalg.svd(X)[2][:k]),
        },
    )


@ex.alternative
def _(X, k):
    centre = sum(X) / len(X)
    return centre, -np.linalg.svd(X - centre, full_matrices=False)[2][:k]


ex.mistake(SMALLEST, "[::-1]", "")
ex.mistake(REVERSED, "[::-1][:k]", "[-k:]")
ex.mistake(NOT_CENTRED, "X - mean", "X")

# 2 ------------------------------------------------------------------------------------------------

ex = exercise(
    "pca_layers",
    points=2,
    hints=[
        "U is (k, d). The encoder is `Linear(d, k, rng)`, so its W is (k, d) too.",
        "Multiply out (x - mean) Uᵀ. The part that has no x in it is the encoder's bias.",
    ],
)


@ex.driver
def _(pca_layers, mean, U, x, h):
    """Makes the two layers, then runs x through the encoder and h through the decoder."""
    encoder, decoder = pca_layers(mean, U, np.random.default_rng(0))
    return {"encoder.forward(x)": encoder.forward(x), "decoder.forward(h)": decoder.forward(h)}


@ex.cases("codes of several sizes")
def _(rng):
    for N, d, k in [(1, 2, 1), (2, 3, 3), (4, 5, 2)]:
        yield case(draw(rng, d), draw(rng, k, d), draw(rng, N, d), draw(rng, N, k))


@ex.alternative
def _(mean, U, rng):
    encoder, decoder = Linear(*U.T.shape, rng), Linear(*U.shape, rng)
    encoder.W[:], decoder.W[:], decoder.b[:] = U, U.T, mean
    encoder.b -= encoder.forward(mean[None])[0]
    return [encoder, decoder]


ex.mistake(
    "The encoder does not subtract the mean. Its bias must do that.", "-U @ mean", "np.zeros(k)"
)
ex.mistake(
    "The encoder's bias has the wrong sign. The mean is subtracted.", "-U @ mean", "U @ mean"
)
ex.mistake(
    "The encoder's bias has one number for each direction. Multiply the mean by U, as you do x.",
    "-U @ mean",
    "-mean",
)
ex.mistake("The decoder must add the mean again.", "mean.copy()", "np.zeros(d)")

# 3 ------------------------------------------------------------------------------------------------

ex = exercise(
    "tanh_stack",
    points=2,
    hints=[
        "`zip(sizes, sizes[1:])` gives each size with the next one.",
        "Add a Linear and a new Tanh for each pair. Then leave out the last layer of the list.",
    ],
)


@ex.driver
def _(tanh_stack, sizes, x, dy):
    """Makes the stack, fills its parameters with fixed numbers, and runs x and dy through it."""
    model = tanh_stack(sizes, np.random.default_rng(0))
    for w, _ in model.parameters():
        w[...] = np.cos(np.arange(w.size)).reshape(w.shape)
    shapes = [w.shape for w, _ in model.parameters()]
    return {"the parameters' shapes": shapes, "y": model.forward(x), "dx": model.backward(dy)}


@ex.cases("one to three Linear layers")
def _(rng):
    for sizes in [2, 1], [2, 3, 1], [4, 3, 3, 2]:
        yield case(sizes, draw(rng, 2, sizes[0]), draw(rng, 2, sizes[-1]))


@ex.alternative
def _(sizes, rng):
    first = Linear(sizes[0], sizes[1], rng)
    rest = [(Tanh(), Linear(m, n, rng)) for m, n in itertools.pairwise(sizes[1:])]
    return Sequential(first, *itertools.chain(*rest))


ex.mistake("There should be no Tanh after the last Linear.", "layers[:-1]", "layers")
ex.mistake("There is no Tanh between the Linear layers.", "layers[:-1]", "layers[::2]")
ex.mistake(
    "A Tanh remembers only its last output, so make a new one for each place.",
    "Tanh()]",
    "bend]",
    "layers = []",
    "layers, bend = [], Tanh()",
)

# 4 ------------------------------------------------------------------------------------------------

ex = exercise(
    "Autoencoder",
    points=2,
    hints=[
        "Each method is one line. The two halves are layers, with the usual three methods.",
        "The gradient reaches the decoder first. `+` joins two lists.",
    ],
)


class Gain:
    """The layer y = sin(w * x), so that the check needs none of the learner's layers."""

    def __init__(self, w):
        self.w, self.dw = np.array(w), np.zeros_like(w)

    def forward(self, x):
        self.x = x
        return np.sin(self.w * x)

    def backward(self, dy):
        dz = dy * np.cos(self.w * self.x)
        self.dw = np.sum(dz * self.x, axis=0)
        return dz * self.w

    def parameters(self):
        return [(self.w, self.dw)]


@ex.driver
def _(Autoencoder, w_encoder, w_decoder, x, dy):
    """Makes an Autoencoder from two layers y = sin(w * x), and calls each method."""
    model = Autoencoder(Gain(w_encoder), Gain(w_decoder))
    return {
        "encode(x)": model.encode(x),
        "decode(x)": model.decode(x),
        "forward(x)": model.forward(x),
        "backward(dy)": model.backward(dy),
        "parameters()": model.parameters(),
    }


@ex.cases("every method")
def _(rng):
    for N, d in [(1, 1), (3, 4)]:
        yield case(draw(rng, d), draw(rng, d), draw(rng, N, d), draw(rng, N, d))


@ex.alternative
class _:
    def __init__(self, encoder, decoder):
        both = Sequential(encoder, decoder)
        self.forward, self.backward, self.parameters = both.forward, both.backward, both.parameters
        self.encode, self.decode = encoder.forward, Sequential(decoder, Sigmoid()).forward


ex.mistake("`decode` should end with a sigmoid.", "Sigmoid().forward(", "(")
ex.mistake(
    "`forward` should apply no sigmoid, because the loss does that.",
    "self.decoder.forward(self.encode(x))",
    "self.decode(self.encode(x))",
)
ex.mistake(
    "The gradient goes through the decoder first.",
    "encoder.backward(self.decoder",
    "decoder.backward(self.encoder",
)

# 5 ------------------------------------------------------------------------------------------------

ex = exercise(
    "unroll",
    points=3,
    hints=[
        "The encoder is `to_network` from project 2, without its last Linear.",
        "For the decoder, go through `reversed(rbms)`. Each Linear gets a copy of `rbm.W`, with no "
        "transpose, and of the visible biases `rbm.a`.",
        "Leave the last Sigmoid out of the decoder's list.",
    ],
)


class Weights:
    """Stands in for a trained RBM."""

    def __init__(self, W, a, b):
        self.W, self.a, self.b = W.copy(), a.copy(), b.copy()


@ex.driver
def _(unroll, stack, x, h):
    """Unrolls RBMs with the (W, a, b) in stack, then calls encode(x) and decode(h)."""
    rbms = [Weights(*parts) for parts in stack]
    model = unroll(rbms, np.random.default_rng(0))
    arrays = [w for w, _ in model.parameters()] + [w for r in rbms for w in (r.W, r.a, r.b)]
    shared = any(np.shares_memory(*pair) for pair in itertools.combinations(arrays, 2))
    return {
        "encode(x)": model.encode(x),
        "decode(h)": model.decode(h),
        "whether every layer has its own copies": not shared,
    }


@ex.cases("stacks of one to three")
def _(rng):
    for sizes in [(2, 1), (4, 3, 2), (3, 3, 3, 3)]:
        stack = [
            (draw(rng, d, m), draw(rng, d), draw(rng, m)) for d, m in itertools.pairwise(sizes)
        ]
        yield case(stack, abs(draw(rng, 2, sizes[0])), abs(draw(rng, 2, sizes[-1])))


@ex.alternative
def _(rbms, rng):
    def half(pairs):
        layers = []
        for W, b in pairs:
            layers += [Linear(*W.shape, rng), Sigmoid()]
            layers[-2].W[:], layers[-2].b[:] = W.T, b
        return layers

    decoder = half((r.W.T, r.a) for r in rbms[::-1])
    decoder.pop()
    return Autoencoder(Sequential(*half((r.W, r.b) for r in rbms)), Sequential(*decoder))


ex.mistake("The last sigmoid is applied twice. Leave it out of the decoder.", "down[:-1]", "down")
ex.mistake("The encoder should keep its last Sigmoid.", "(*up)", "(*up[:-1])")
ex.mistake("The two halves share their weights with the RBMs. Use `.copy()`.", "W.copy()", "W")
ex.mistake("The decoder's layers need the visible biases, `rbm.a`.", "rbm.a)", "0 * rbm.a)")

# 6 ------------------------------------------------------------------------------------------------

ex = exercise(
    "deep_autoencoder",
    points=5,
    seconds=15,
    hints=[
        "Make a list of sizes from n_in down to n_code. The decoder uses the same list, reversed.",
        "With a momentum of 0.9, try rates between 0.003 and 0.005.",
    ],
)

NARROW = "The code should have n_code numbers for each picture."
NOT_LEARNED = "The pictures must come from parameters that the model learns in training."
TOO_BLURRED = (
    "The error is not far enough below PCA's. Does each half have a hidden layer? If so, try a "
    "rate twice as large, or half as large."
)


@ex.driver
def _(deep_autoencoder, X, X_new, rng):
    """Trains your model for 20 epochs, then encodes and decodes new pictures."""
    model, optimizer = deep_autoencoder(X.shape[1], 3, rng)
    start = [w.copy() for w, _ in model.parameters()]
    batches = np.concatenate([rng.permutation(len(X)) for _ in range(20)]).reshape(-1, 32)
    for batch, lr in zip(batches, np.linspace(optimizer.lr, 0, len(batches)), strict=True):
        optimizer.lr = float(lr)
        model.backward((logistic(model.forward(X[batch])) - X[batch]) / 32)
        optimizer.step(model.parameters())
    codes = np.float32(model.encode(X_new))
    model.encode(X[: len(X_new)])  # so that only the codes can carry the pictures to the decoder
    pictures = np.array(model.decode(codes))
    for (w, _), old in zip(model.parameters(), start, strict=True):
        w[...] = old
    untrained = np.mean((model.decode(model.encode(X_new)) - X_new) ** 2)
    return {"shape of the codes": codes.shape, "pictures": pictures, "untrained error": untrained}


@ex.cases("new pictures", recorded=False)
def _(rng):
    row, column = rng.uniform(1.5, 7.5, (2, 2148, 1, 1))
    X = np.exp(-((np.arange(10)[:, None] - row) ** 2 + (np.arange(10) - column) ** 2) / 4)
    X = X.reshape(-1, 100)[:, rng.permutation(100)].astype(np.float32)
    yield case(X[:2048], X[2048:], rng)


@ex.judge
def _(result, X, X_new):
    require(tuple(result["shape of the codes"]) == (len(X_new), 3), NARROW)
    require(np.isfinite(result["pictures"]), "The weights have become nan. Lower the rate.")
    error = np.mean((as_array(result["pictures"], X_new.shape) - X_new) ** 2)
    centre = X.mean(axis=0)
    plane = np.linalg.svd(np.cov(X.T))[2][:3]
    rival = np.mean((centre + (X_new - centre) @ plane.T @ plane - X_new) ** 2)
    require(result["untrained error"] > rival, NOT_LEARNED)
    detail = f"It is {error / rival:.3f} times PCA's, and may be 0.3 times."
    require_score(error / rival, TOO_BLURRED, target=0.3, accept=0.4, detail=detail)


@ex.alternative
def _(n_in, n_code, rng):
    encoder = Sequential(Linear(n_in, 40, rng), Tanh(), Linear(40, n_code, rng))
    return Autoencoder(encoder, tanh_stack([n_code, 30, 60, n_in], rng)), SGD(0.01, 0.9)


ex.mistake(NARROW, "100, n_code]", "20]")
ex.mistake(TOO_BLURRED, "100, n_code]", "n_code]")

# 7 ------------------------------------------------------------------------------------------------

ex = exercise(
    "walk",
    points=1,
    hints=[
        "The point a share t of the way is (1 - t) * start + t * end.",
        "`np.linspace(0, 1, steps)` gives each t. `np.stack(points, axis=1)` joins a list.",
    ],
)


@ex.cases("several walks")
def _(rng):
    for N, k, steps in [(1, 2, 3), (3, 2, 2), (2, 4, 5)]:
        yield case(draw(rng, N, k), draw(rng, N, k) + 3, steps)


@ex.alternative
def _(start, end, steps):
    return [
        [a + (b - a) * i / (steps - 1) for i in range(steps)]
        for a, b in zip(start, end, strict=True)
    ]


ex.mistake(
    "The walk stops short. Its last point should be `end`.",
    "1, steps)",
    "1, steps, endpoint=False)",
)
ex.mistake("The walk goes from `end` to `start`.", "(0, 1,", "(1, 0,")

# 8 ------------------------------------------------------------------------------------------------

ex = exercise(
    "squared_distances",
    points=2,
    hints=[
        "`A @ B.T` holds every dot product, and is (N, M).",
        "The squared lengths of A must be a column, (N, 1). Those of B are a row, (M,).",
    ],
)


@ex.cases("all pairs")
def _(rng):
    for N, M, k in [(2, 2, 1), (1, 3, 2), (4, 3, 5)]:
        yield case(draw(rng, N, k), draw(rng, M, k))


@ex.alternative
def _(A, B):
    return [np.sum((B - a) ** 2, axis=1) for a in A]


ex.mistake("The dot product is subtracted twice: -2 a·b.", "2 * A", "A")
ex.mistake(
    "These are distances. Return their squares.", "np.maximum(D, 0)", "np.maximum(D, 0) ** 0.5"
)
ex.mistake("The lengths of A must be a column. Add an axis with `[:, None]`.", "[:, None]", "")

# 9 ------------------------------------------------------------------------------------------------

ex = exercise(
    "nearest",
    points=2,
    hints=[
        "Row i of `squared_distances(queries, items)` holds the distances from query i.",
        "`np.argsort(D, axis=1)` gives positions, from the smallest entry to the largest.",
    ],
)


@ex.cases("small collections")
def _(rng):
    for N, M, k, n in [(1, 3, 1, 2), (3, 6, 2, 6), (4, 8, 3, 3)]:
        while True:
            queries, items = draw(rng, N, k), 2 * draw(rng, M, k)
            distances = np.sort(np.linalg.norm(queries[:, None] - items, axis=2))
            if np.diff(distances).min() > 0.01:  # no ties
                break
        yield case(queries, items, n)


@ex.alternative
def _(queries, items, n):
    return [
        sorted(range(len(items)), key=lambda j: np.linalg.norm(items[j] - q))[:n] for q in queries
    ]


ex.mistake(
    "These are the farthest items. Small distances should come first.", "(squared", "(-squared"
)
ex.mistake("These are the distances. Return the row numbers, with `argsort`.", "argsort", "sort")
ex.mistake("Sort along each row, so that items are compared for one query.", "axis=1", "axis=0")

# 10 -----------------------------------------------------------------------------------------------

ex = exercise(
    "corrupt",
    points=2,
    hints=[
        "Make two arrays of True and False, in the shape of X: which pixels, and which coins.",
        "`np.where(chosen, coins, X)` takes from coins where chosen is true, and from X elsewhere.",
    ],
)

KEPT_SHARE = "`noise` is the share of pixels that is replaced, and you keep that share."
UNFAIR = "A chosen pixel should become 0 or 1 equally often. Use new random numbers for the coins."


@ex.driver
def _(corrupt, noise, rng):
    """Damages a (100, 50) float32 array in which every pixel is 0.5."""
    X = np.full((100, 50), 0.5, np.float32)
    noisy = np.asarray(corrupt(X, noise, rng))
    same = noisy == 0.5
    return {
        "shares of 0, 0.5 and 1": [np.mean(noisy == value) for value in (0, 0.5, 1)],
        "pixels chosen separately": bool(np.any(same != same[:1]) and np.any(same != same[:, :1])),
        "X kept": bool(np.all(X == 0.5)),
        "shape and type kept": noisy.shape == X.shape and noisy.dtype == X.dtype,
    }


@ex.cases("light and heavy noise")
def _(rng):
    for low, high in [(0.2, 0.3), (0.6, 0.8)]:
        yield case(round(rng.uniform(low, high), 2), rng)


@ex.judge
def _(result, noise):
    zeros, kept, ones = result["shares of 0, 0.5 and 1"]
    require(result["X kept"], "Leave the caller's X as it is. It is the clean target.")
    require(np.isclose(zeros + kept + ones, 1), "Each pixel should be 0, or 1, or as it was.")
    require(
        abs(1 - kept - noise) < 0.04,
        "The share of replaced pixels should be `noise`.",
        causes={KEPT_SHARE: abs(kept - noise) < 0.04},
    )
    require(abs(zeros - ones) < 0.07, UNFAIR)
    require(result["pixels chosen separately"], "Choose each pixel of each image separately.")
    require(result["shape and type kept"], "Keep the shape and type of X. Use `.astype(X.dtype)`.")


@ex.alternative
def _(X, noise, rng):
    noisy, u = X.copy(), rng.random(X.shape)
    noisy[u < noise] = 0
    noisy[u < noise / 2] = 1
    return noisy


ex.mistake(KEPT_SHARE, "< noise", "> noise")
ex.mistake(UNFAIR, "chosen, coins, X", "chosen, 0, X")

# 11 -----------------------------------------------------------------------------------------------

ex = exercise(
    "denoising_epoch",
    points=2,
    hints=[
        "`train_epoch` takes the inputs and the targets as two separate arrays.",
        "The inputs are `corrupt(X, noise, rng)`, and the targets are X.",
    ],
)

CLEAN_INPUT = "The model's input should be damaged, with the given amount of noise."
DIRTY_TARGET = "The target should be the clean image, and the loss `binary_cross_entropy`."


class Listener:
    """A model that always gives 0, and its optimizer. It notes what it is given."""

    def __init__(self):
        self.inputs, self.targets, self.steps = [], [], 0

    def forward(self, x):
        self.inputs.append(x)
        return np.zeros(x.shape)

    def backward(self, dy):
        self.targets.append(0.5 - dy * len(dy))
        return dy

    def parameters(self):
        return []

    def step(self, parameters):
        self.steps += 1


@ex.driver
def _(denoising_epoch, greys, noise, batch_size, rng):
    """Trains a model that always gives 0, on images of 400 pixels that are each one flat grey."""
    model = Listener()
    loss = denoising_epoch(model, model, np.outer(greys, np.ones(400)), noise, batch_size, rng)
    inputs, targets = np.concatenate(model.inputs), np.concatenate(model.targets)
    return {
        "mean loss": loss,
        "steps": model.steps,
        "share of inputs damaged": np.mean(np.isin(inputs, [0, 1])),
        "the targets' darkest pixels": np.sort(targets.min(axis=1)),
        "inputs match targets": bool(np.all(np.isin(inputs, [0, 1]) | np.isclose(inputs, targets))),
    }


@ex.cases("one epoch")
def _(rng):
    yield case(rng.uniform(0.1, 0.9, 10).round(2), round(rng.uniform(0.2, 0.4), 2), 4, rng)


@ex.judge
def _(result, greys, noise):
    require(abs(result["share of inputs damaged"] - noise) < 0.045, CLEAN_INPUT)
    require(result["steps"] == 3, "The optimizer should take one step for each minibatch.")
    require(
        np.allclose(result["the targets' darkest pixels"], np.sort(greys), atol=1e-4), DIRTY_TARGET
    )
    require(result["inputs match targets"], "Each damaged image needs its own clean target.")
    require_close(result["mean loss"], 400 * np.log(2), "the mean loss")


@ex.alternative
def _(model, optimizer, X, noise, batch_size, rng):
    mean = 0
    for rows in minibatches(len(X), batch_size, rng):
        value, dz = binary_cross_entropy(model.forward(corrupt(X[rows], noise, rng)), X[rows])
        model.backward(dz)
        optimizer.step(model.parameters())
        mean += value * len(rows) / len(X)
    return mean


ex.mistake(CLEAN_INPUT, "noisy, X,", "X, noisy,")
ex.mistake(DIRTY_TARGET, "noisy, X,", "noisy, noisy,")
