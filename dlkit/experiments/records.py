"""The record of a reproduction: what the paper found, what we found, and how."""

import json
from dataclasses import asdict, dataclass
from math import floor, log10
from pathlib import Path
from typing import NotRequired, TypedDict

from dlkit import languages, resources
from dlkit.files import write_atomically
from dlkit.formats import check_version

FORMAT = 1


class Metric(TypedDict):
    paper: float | None
    ours: float
    spread: NotRequired[float]  # the standard deviation over seeds, where `ours` is their mean


@dataclass(frozen=True)
class Record:
    """One finished run. `metrics` gives errors in percent."""

    name: str
    metrics: dict[str, Metric]
    command: str
    commit: str
    backend: str
    hardware: str
    seconds: float
    cpu_seconds: float
    seeds: list[int]
    departures: list[str]
    curves: dict[str, list[float]]

    def save(self, folder: Path) -> Path:
        path = folder / f"{self.name}.json"
        fields = {"format": FORMAT, **asdict(self)}
        write_atomically(path, json.dumps(fields, indent=1, ensure_ascii=False) + "\n")
        return path


def load(path: Path) -> Record:
    fields = json.loads(path.read_bytes())
    check_version(path, fields.pop("format"), FORMAT)
    return Record(**fields)


def published(name: str) -> Record | None:
    """The book's own full-size run of an experiment, or None if there has been none."""
    path = resources.RESULTS / f"{name}.json"
    return load(path) if path.exists() else None


def figure(value: float | None) -> str:
    """A metric as a table shows it. A paper may not have reported one."""
    if value is None:
        return "not given"
    return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"


def ours(metric: Metric) -> str:
    """Our figure, with its spread over seeds if it has one.

    >>> ours({"paper": 5, "ours": 4.1, "spread": 0.234})
    '4.10 ± 0.23'
    >>> ours({"paper": None, "ours": 59452.8, "spread": 26104.2})
    '59,000 ± 26,000'
    """
    return plus_or_minus(metric["ours"], metric.get("spread", 0))


def plus_or_minus(value: float, spread: float) -> str:
    if not spread:
        return figure(value)
    places = 1 - floor(log10(spread))  # two figures of the spread
    return " ± ".join(f"{round(each, places):,.{max(places, 0)}f}" for each in (value, spread))


def duration(record: Record) -> str:
    """How long a run took. On NumPy it is processor time, which other work does not inflate."""
    seconds = record.cpu_seconds if record.backend == "numpy" else record.seconds
    took = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    return f"{took} of processor time" if record.backend == "numpy" else took


def say(text: str) -> str:
    """A record's words in the current language. It is stored in English."""
    return languages.translate(text, "experiments")


def markdown(name: str) -> str:
    """The published run as a page shows it, beside the paper's figures."""
    record = published(name)
    if record is None:
        return say(f"The full-size experiment is not yet run. `dlkit reproduce {name}` runs it.")
    # Where the task is our own, the paper has no figure to set beside ours.
    compared = any(metric["paper"] is not None for metric in record.metrics.values())
    table = [["", "Paper", "Ours"], [":--", "--:", "--:"]]
    table += [[name, figure(m["paper"]), ours(m)] for name, m in record.metrics.items()]
    rows = [f"| {' | '.join(map(say, row if compared else row[::2]))} |" for row in table]
    spread = any("spread" in metric for metric in record.metrics.values())
    seeds = f"± is the standard deviation over {len(record.seeds)} seeds. " if spread else ""
    return "\n".join(
        [
            *rows,
            "",
            say(
                f"{seeds}Ours is from `{record.command}`, which took {duration(record)} with "
                f"{record.backend} on {record.hardware}. It differs from the paper in these ways:"
            ),
            "",
            *(f"- {say(departure)}" for departure in record.departures),
        ]
    )
