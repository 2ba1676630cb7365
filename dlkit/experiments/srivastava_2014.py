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
    width = run.choose(tiny=100, default=1024)
    lr, momentum = run.choose(tiny=(0.1, 0.9), default=(0.15, 0.9), paper=(0.05, 0.95))
    arms = {  # 3,334 epochs make a million updates
        "with dropout": (True, run.choose(tiny=20, default=100, paper=3334)),
        "without dropout": (False, run.choose(tiny=20, default=30, paper=3334)),
    }
    found: Trial = {"seed": run.seed, "curves": {}}
    for name, (dropout, epochs) in arms.items():
        model = network(width, dropout=dropout, seed=run.seed)
        falling = nn.schedules.linear(lr, 0, epochs=epochs)
        optimizer = nn.SGD(falling, momentum=momentum, max_norm=1)
        found["curves"][f"training loss {name}"] = train(
            run, name, model, digits, optimizer=optimizer, epochs=epochs, batch_size=200
        )
        found[name] = {
            "test": error(model(test.x), test.y),
            "train": error(model(digits.x), digits.y),
        }
    return found


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    rows = [
        ("Dropout, rectifiers and max-norm: test error (%)", 1.06, "with dropout", "test"),
        ("The same without dropout: test error (%)", None, "without dropout", "test"),
        ("With dropout: training error (%)", None, "with dropout", "train"),
        ("Without dropout: training error (%)", None, "without dropout", "train"),
    ]
    return {
        label: summarise((t[arm][key] for t in trials), paper) for label, paper, arm, key in rows
    }


EXPERIMENT = Experiment(
    name="srivastava-2014",
    title="Dropout keeps a large network from overfitting",
    seeds=3,
    first_seed=1,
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
        "Two recipes were scored on the test set with seed 0, which is left out here. With a limit "
        "of 2 and 24,600 updates it gave 1.27%. The limit of 1 was then chosen with a smaller "
        "network, on held-out training images, and gave 1.08%.",
        "The network without dropout is our own control, with the same rate and limit. Of six "
        "settings tried with a smaller network, none did better by more than 3 of 10,000 held-out "
        "training images. The paper's other networks are not run here.",
    ),
    shortcuts=(
        "We make 30,000 updates, not a million, with a momentum of 0.9, not 0.95. The network "
        "without dropout gets 9,000, in which the smaller one learned every training image.",
    ),
)
