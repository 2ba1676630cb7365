"""Srivastava, Hinton, Krizhevsky, Sutskever and Salakhutdinov (2014): dropout."""

from dlkit import nn
from dlkit.experiments.classifiers import dense_layers, error, train
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline

#: The chance of dropping a pixel, and a unit of each hidden layer.
DROPOUT = (0.2, 0.5, 0.5, 0.5)


def network(width: int = 1024, *, dropout: bool = True, seed: int = 0) -> nn.Sequential:
    """Three hidden layers of rectifiers, from digits (N, 1, 28, 28) to scores (N, 10).

    >>> [layer.p for layer in network(8) if isinstance(layer, nn.Dropout)]
    [0.2, 0.5, 0.5, 0.5]
    """
    widths = [784, width, width, width, 10]
    layers = dense_layers(widths, nn.ReLU, dropout=DROPOUT if dropout else ())
    return nn.Sequential(*layers, seed=seed)


def _trial(run: Run) -> Trial:
    digits, test = run.mnist()
    model = network(run.choose(tiny=100, default=1024), seed=run.seed)
    epochs = run.choose(tiny=20, default=100, paper=3334)  # which make a million updates
    lr, momentum = run.choose(tiny=(0.1, 0.9), default=(0.15, 0.9), paper=(0.05, 0.95))
    optimizer = nn.SGD(nn.schedules.linear(lr, 0, epochs=epochs), momentum=momentum, max_norm=1)
    losses = train(
        run, "network", model, digits, optimizer=optimizer, epochs=epochs, batch_size=200
    )
    return {"error": error(model(test.x), test.y), "curves": {"training loss": losses}}


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    label = "Dropout, rectifiers and max-norm: test error (%)"
    return {label: summarise((trial["error"] for trial in trials), paper=1.06)}


EXPERIMENT = Experiment(
    name="srivastava-2014",
    title="Dropout keeps a large network from overfitting",
    seeds=1,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    headline=Headline(test_reads=2),
    departures=(
        "We use batches of 200, Glorot's starting weights, a constant momentum and a rate that "
        "falls steadily to 0.",
        "We scale up the units that are kept, where the paper halves the weights after training. "
        "So we limit each unit's weights to a length of 1, which after a hidden layer equals the "
        "paper's 2, and in the first layer is tighter.",
        "The test set was read twice. A first run, with a limit of 2 and 24,600 updates, gave "
        "1.27%. The limit of 1 was then chosen with a smaller network, on held-out training "
        "images.",
        "The paper's other networks, with and without dropout, are not run here.",
    ),
    shortcuts=("We make 30,000 updates, not a million, with a momentum of 0.9, not 0.95.",),
)
