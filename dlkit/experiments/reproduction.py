"""Runs an experiment's trials, keeping the work as it goes so that an interrupted run resumes."""

import hashlib
import inspect
import json
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dlkit import __version__, machine
from dlkit.backend import get_backend
from dlkit.experiments.experiment import Experiment, Trial
from dlkit.experiments.records import Record
from dlkit.experiments.run import Run, Size
from dlkit.files import write_atomically
from dlkit.progress import progress_bar

FLAGS = {"tiny": " --tiny", "default": "", "paper": " --paper-schedule"}


def reproduce(
    experiment: Experiment,
    out: Path,
    *,
    size: Size = "default",
    seeds: int | None = None,
    progress: bool = True,
) -> tuple[Record, Path]:
    """Run the seeds of `experiment` in turn, and write its record into the folder `out`."""
    count = seeds or (1 if size == "tiny" else experiment.seeds)
    each = range(experiment.first_seed, experiment.first_seed + count)
    commit = machine.commit()
    work = out / f"{experiment.name}.{_recipe(experiment, size)}.unfinished"
    with _clock(work / "clock.json") as spent:
        bar = progress_bar(each, description=experiment.name, unit="seed", show=progress)
        runs = (Run(seed, size, work / str(seed), progress, work / "common") for seed in bar)
        trials = [_trial(experiment, run) for run in runs]

    record = Record(
        name=experiment.name,
        metrics=experiment.metrics(trials),
        command=f"dlkit reproduce {experiment.name}{FLAGS[size]}"
        + (f" --seeds {seeds}" if seeds else ""),
        commit=commit,
        backend=get_backend(),
        hardware=machine.hardware(),
        seconds=round(spent["seconds"], 1),
        cpu_seconds=round(spent["cpu_seconds"], 1),
        seeds=list(each),
        departures=experiment.departures_at(size),
        curves=experiment.curves(trials),
    )
    for weights in work.glob(f"{each[0]}/weights/*.safetensors"):
        write_atomically(out / "weights" / weights.name, weights.read_bytes())
    path = record.save(out)
    shutil.rmtree(work)
    return record, path


def _recipe(experiment: Experiment, size: Size) -> str:
    """Work done by other code, or on another backend, is not the run that the record describes."""
    source = Path(inspect.getfile(experiment.trial)).read_bytes()
    return hashlib.sha256(source + f"{__version__}{size}{get_backend()}".encode()).hexdigest()[:8]


def _trial(experiment: Experiment, run: Run) -> Trial:
    return run.once("trial", lambda: experiment.trial(run))


@contextmanager
def _clock(path: Path) -> Iterator[dict[str, float]]:
    """The time spent over all sittings. It is written down as it passes, in case of a kill."""
    spent = json.loads(path.read_bytes()) if path.exists() else {"seconds": 0, "cpu_seconds": 0}
    wall, cpu = time.monotonic() - spent["seconds"], time.process_time() - spent["cpu_seconds"]
    finished = threading.Event()

    def note() -> None:
        spent.update(seconds=time.monotonic() - wall, cpu_seconds=time.process_time() - cpu)
        write_atomically(path, json.dumps(spent))

    def keep_noting() -> None:
        while not finished.wait(10):
            note()

    note()  # a folder that cannot be written fails now, before the work
    clerk = threading.Thread(target=keep_noting, daemon=True)
    clerk.start()
    try:
        yield spent
    finally:
        finished.set()
        clerk.join()
        note()
