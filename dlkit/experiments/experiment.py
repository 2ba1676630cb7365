"""What a paper's module declares, so that `dlkit reproduce` can run it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from importlib import import_module
from statistics import mean, stdev
from typing import Any

from dlkit.errors import UserError
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run, Size
from dlkit.experiments.verdicts import Headline

#: Each is the module of that name, with underscores, whose `EXPERIMENT` describes it.
NAMES = (
    "rumelhart-1986",
    "lecun-1989",
    "cortes-1995",
    "lecun-1998",
    "lecun-1998-modern",
    "olshausen-1996",
    "hinton-2006-dbn",
    "hinton-2006-classifier",
    "salakhutdinov-2008",
    "hinton-2006-autoencoder",
    "hinton-2006-faces",
    "vincent-2010",
    "erhan-2010",
    "martens-2010",
    "martens-2010-rivals",
    "dahl-2012",
    "hochreiter-1997",
    "glorot-2011",
    "srivastava-2014",
    "nielsen-2015",
    "ciresan-2011",
)  # fmt: skip

#: What one seed found, as numbers and lists that JSON can hold.
Trial = dict[str, Any]


def summarise(values: Iterable[float], paper: float | None = None) -> Metric:
    """A metric from one value for each seed: their mean and, with several, their spread.

    >>> summarise([1.0, 2.0, 3.0], paper=1.5)
    {'paper': 1.5, 'ours': 2.0, 'spread': 1.0}
    """
    each = [float(value) for value in values]
    metric: Metric = {"paper": paper, "ours": round(mean(each), 6)}
    if len(each) > 1:
        metric["spread"] = round(stdev(each), 6)
    return metric


def curves_by_seed(trials: list[Trial]) -> dict[str, list[float]]:
    """Every curve in each trial's `"curves"`, a dict from a label to its values.

    If the seeds do not start at 0, each trial must also give its `"seed"`.
    """
    return {
        f"{label}, seed {trial.get('seed', i)}": [float(f"{value:.5g}") for value in values]
        for i, trial in enumerate(trials)
        for label, values in trial["curves"].items()
    }


@dataclass(frozen=True)
class Experiment:
    """`trial` runs once for each seed; `metrics` and `curves` sum up all the trials.

    `departures` hold at every size. `shortcuts` are those that `--paper-schedule` does without.
    Seeds below `first_seed` were scored on the test set while the recipe was still changing, so
    they would flatter it.
    """

    name: str
    title: str
    seeds: int
    trial: Callable[[Run], Trial]
    metrics: Callable[[list[Trial]], dict[str, Metric]]
    curves: Callable[[list[Trial]], dict[str, list[float]]]
    departures: tuple[str, ...]
    shortcuts: tuple[str, ...] = ()
    headline: Headline = field(default_factory=Headline)
    first_seed: int = 0

    def departures_at(self, size: Size) -> list[str]:
        if size == "tiny":
            return ["This is a tiny run, which shows only that the code works."]
        return [*self.departures, *(self.shortcuts if size == "default" else ())]


def find(name: str) -> Experiment:
    if name not in NAMES:
        raise UserError(f"There is no experiment {name!r}. Choose from: {', '.join(NAMES)}.")
    return import_module(f"dlkit.experiments.{name.replace('-', '_')}").EXPERIMENT
