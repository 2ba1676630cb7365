"""Hochreiter and Schmidhuber (1997): an LSTM solves the adding problem. An Elman net does not."""

import numpy as np

from dlkit import data, nn
from dlkit.backend import Array, Seed, to_host
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.progress import progress_bar

TOLERANCE = 0.04  # an answer is right if it is nearer than this
RECENT = 2000  # the sequences on which the stopping rule looks back
ROUND = 3200  # the sequences behind each point of a learning curve


def lstm(seed: Seed = None) -> nn.Sequential:
    """The paper's network of 93 weights, with its input gates nearly shut."""
    small = nn.init.uniform(0.1)
    blocks = nn.MemoryBlocks(2, blocks=2, cells=2, truncated=True, init=small)
    output = nn.Linear(4, 1, init=small, bias_init=small)
    model = nn.Sequential(blocks, nn.LastStep(), output, nn.Sigmoid(), seed=seed)
    bias = to_host(blocks.bias.data).copy()
    bias[4:6] = -3, -6  # the two input gates come after the four cells
    blocks.bias.assign(bias)
    return model


def elman(seed: Seed = None) -> nn.Sequential:
    """Eight tanh units, with 97 weights if the two biases of each, which only add, count as one."""
    return nn.Sequential(nn.RNN(2, 8), nn.LastStep(), nn.Linear(8, 1), nn.Sigmoid(), seed=seed)


def learn_to_add(
    model: nn.Layer,
    *,
    lr: float,
    sequences: int,
    steps: int = 100,
    online: bool = False,
    seed: int = 0,
    progress: bool = False,
) -> np.ndarray:
    """Train on fresh sequences until `solved`, or for `sequences`. Returns each one's error.

    `online` is the paper's way: plain gradient descent, after every sequence. Otherwise Adam takes
    batches of 16, with the gradient clipped at 1 and a rate that falls steadily to 0.
    """
    rng, errors, batch = np.random.default_rng([seed, 0]), np.empty(sequences), 1 if online else 16
    falling = nn.schedules.linear(lr, 0, epochs=sequences)
    optimizer = nn.SGD(lr) if online else nn.Adam(falling, clip_norm=1)
    squared_error = nn.SquaredError(reduction="mean")

    def loss(y_hat: Array, y: Array) -> tuple[Array, Array]:
        errors[optimizer.epoch : optimizer.epoch + len(y)] = to_host(abs(y_hat - y))[:, 0]
        return squared_error(y_hat, y)

    starts = range(0, sequences, batch)
    for seen in progress_bar(starts, description="adding", show=progress, leave=False):
        task = data.adding_problem(min(batch, sequences - seen), steps, seed=rng)
        optimizer.epoch = seen
        optimizer.step(nn.value_and_grad(model, loss, task.x, task.y)[1])
        if solved(errors[: seen + batch]):
            return errors[: seen + batch]
    return errors


def solved(errors: np.ndarray) -> bool:
    """The paper's rule: the last 2,000 answers were all right, and their mean error under 0.01."""
    recent = errors[-RECENT:]
    return bool(len(recent) == RECENT and recent.max() < TOLERANCE and recent.mean() < 0.01)


def learning_curve(errors: np.ndarray) -> list[float]:
    """The mean error over each 3,200 sequences in turn."""
    return [float(errors[i : i + ROUND].mean()) for i in range(0, len(errors), ROUND)]


def errors_on_test(model: nn.Layer, *, steps: int = 100, seed: int = 0) -> np.ndarray:
    """The errors on 2,560 sequences that training has not seen."""
    rng = np.random.default_rng([seed, 1])
    tasks = [data.adding_problem(32, steps, seed=rng) for _ in range(80)]
    return np.concatenate([abs(model(task.x) - task.y)[:, 0] for task in tasks])


def _trial(run: Run) -> Trial:
    steps = run.choose(tiny=20, default=100)

    def train(model: nn.Layer, lr: float, *, online: bool = False) -> Trial:
        tiny, full = (320, 500_000) if online else (16_000, 192_000)
        sequences = run.choose(tiny=tiny, default=full)
        errors = learn_to_add(
            model, lr=lr, sequences=sequences, steps=steps, online=online,
            seed=run.seed, progress=run.progress,
        )  # fmt: skip
        test = errors_on_test(model, steps=steps, seed=run.seed)
        return {
            "solved": solved(errors),
            "sequences": len(errors),
            "wrong": int((test >= TOLERANCE).sum()),
            "error": float(test.mean()),
            "curve": learning_curve(errors),
        }

    results = {
        "LSTM": run.once("lstm", lambda: train(lstm(run.seed), 0.5, online=True)),
        "LSTM by Adam": run.once("adam", lambda: train(lstm(run.seed), 0.03)),
        "Elman network by Adam": run.once("elman", lambda: train(elman(run.seed), 0.003)),
    }
    curves = {
        f"{name}: mean error per {ROUND:,} sequences": results[name]["curve"] for name in results
    }
    return {**results, "curves": curves}


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    metrics = {}
    for model in "LSTM", "LSTM by Adam", "Elman network by Adam":
        runs = [trial[model] for trial in trials]
        rows = [
            ("runs that solve it (%)", 100, [100 * sum(r["solved"] for r in runs) / len(runs)]),
            ("training sequences", 74_000, [r["sequences"] for r in runs]),
            ("wrong answers in 2,560", 1, [r["wrong"] for r in runs]),
        ]
        for label, paper, values in rows:
            metrics[f"{model}: {label}"] = summarise(values, paper if model == "LSTM" else None)
    return metrics


EXPERIMENT = Experiment(
    name="hochreiter-1997",
    title="An LSTM solves the adding problem over 100 steps",
    seeds=5,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    headline=Headline(higher_is_better=True),
    departures=(
        "The paper averages ten runs. The first LSTM here learns as the paper's did, by plain "
        "gradient descent at a rate of 0.5 after every sequence. We give up after 500,000.",
        "The paper carries its truncated gradient forward in time. We find the same sum backwards.",
        "The runs by Adam, an optimiser from 2015, are not in the paper. They take batches of 16 "
        "sequences of one length, clip the gradient at 1, and lower the rate steadily to 0 at a "
        "limit of 192,000 sequences.",
        "The Elman network has 97 weights to the LSTM's 93, and the exact gradient. Adam's rate "
        "starts at 0.03 for the LSTM, chosen on other seeds, and at 0.003 for the Elman network: "
        "on another seed it learned nothing at 0.001, 0.003, 0.01 or 0.03.",
    ),
)
