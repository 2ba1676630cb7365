"""The scoreboard's pictures. Their words are HTML, so they wrap and stay legible on a phone."""

import re
from dataclasses import dataclass
from html import escape

import numpy as np

from dlkit.experiments import records
from dlkit.languages import _

#: A record may also keep counts and histograms. These are the curves that follow training.
_LEARNING = re.compile(r"(.*(?:loss|error|entropy|accuracy|likelihood).*), seed \d+", re.IGNORECASE)
_WIDTH, _HEIGHT = 200, 60


@dataclass(frozen=True)
class Gap:
    """How far a run is behind its paper, and its 95% margin, in percent of the paper's figure."""

    label: str
    behind: float
    margin: float
    short: bool


def gaps(rows: list[Gap]) -> str:
    """A dot for each run, on its interval, beside a line that stands for the papers."""
    extent = 1.05 * max(abs(row.behind) + row.margin for row in rows) or 1

    def place(behind: float) -> str:
        return f"{50 + 50 * behind / extent:.1f}%"

    lines = ""
    for row in sorted(rows, key=lambda row: row.behind):
        share = f"{abs(row.behind):.0f}%"
        words = _(f"{share} worse") if row.behind > 0 else _(f"{share} better")
        lines += (
            f'<div class="{"short" if row.short else "matches"}"><span>{escape(row.label)}</span> '
            f'<svg width="200" height="24" stroke="currentColor" aria-hidden="true">'
            f'<line class="paper" x1="50%" x2="50%" y1="0" y2="100%"/>'
            f'<line x1="{place(row.behind - row.margin)}" x2="{place(row.behind + row.margin)}" '
            f'y1="50%" y2="50%" stroke-width="2"/><circle cx="{place(row.behind)}" cy="50%" r="4" '
            f'fill="{"none" if row.short else "currentColor"}" stroke-width="1.5"/></svg> '
            f"<i>{words if round(row.behind) else _('level')}</i></div>"
        )
    return f'<div class="gaps">{lines}</div>'


def learning_curves(record: records.Record) -> str:
    plots = "".join(_plot(*family) for family in families(record).items())
    return plots and f'<div class="learning-curves">{plots}</div>'


def families(record: records.Record) -> dict[str, list[np.ndarray]]:
    """The learning curves by name, with one for each seed."""
    found: dict[str, list[np.ndarray]] = {}
    for label, values in record.curves.items():
        if (match := _LEARNING.fullmatch(label)) and np.isfinite(values).sum() > 1:
            found.setdefault(match[1], []).append(np.array(values, float))
    return found


def _plot(name: str, curves: list[np.ndarray]) -> str:
    values = np.concatenate(curves)
    low, high = values[np.isfinite(values)].min(), values[np.isfinite(values)].max()
    logarithmic = low > 0 and high > 10 * low
    scale = np.log if logarithmic else np.asarray
    longest = max(map(len, curves))
    lines = ""
    for curve in curves:
        steps = np.unique(np.linspace(0, len(curve) - 1, _WIDTH // 2).astype(int))
        steps = steps[np.isfinite(curve[steps])]
        x = steps / (longest - 1) * _WIDTH
        y = (scale(high) - scale(curve[steps])) / ((scale(high) - scale(low)) or 1) * _HEIGHT
        points = " ".join(f"{a:.0f},{b:.1f}" for a, b in zip(x, y, strict=True))
        lines += f'<polyline points="{points}"/>'
    first, last = (np.median([curve[end] for curve in curves]) for end in (0, -1))
    label = _(f"A curve that goes from {first:.3g} to {last:.3g}")
    scaling = _(f"{longest} readings, log scale") if logarithmic else _(f"{longest} readings")
    return (
        f"<div><strong>{escape(records.say(name))}</strong>"
        f"<span><i>{high:.3g}</i> <i>{low:.3g}</i></span>"
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}" height="{_HEIGHT}" fill="none" '
        f'stroke="currentColor" preserveAspectRatio="none" role="img" '
        f'aria-label="{label}">{lines}</svg>'
        f"<small>{scaling}</small></div>"
    )
