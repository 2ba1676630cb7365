"""A row of plots, rearranged into a column so that its text stays legible on a phone."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dlkit.viz.temporary import Changes

#: In inches. A phone 390 pixels wide shows 11-point text at 12 pixels.
NARROW = 4.5
MOST_PANELS = 6


@contextmanager
def stacked(figure: Any) -> Iterator[bool]:
    """Within the block, the figure's panels lie one above another. Yields whether they moved.

    A figure stays as it is if it is one column already, or a grid of many small pictures.
    """
    panels = [ax for ax in figure.axes if ax.get_subplotspec()]
    grids = {ax.get_gridspec().get_geometry() for ax in panels}
    cells = sorted({_cell(ax) for ax in panels})
    if len(grids) != 1 or figure.subfigs or not 1 < len(cells) <= MOST_PANELS:
        yield False
        return
    ((_, columns),), (width, height) = grids, figure.get_size_inches()
    if columns == 1 or (len(cells) > 3 and not any(ax.get_xlabel() for ax in panels)):
        yield False
        return

    if len(cells) > columns and not any(ax.get_xlabel() for ax in panels[:columns]):
        cells.sort(key=lambda cell: cell[0] % columns)  # each column is read down to one axis

    with Changes() as changes:
        shares = {_cell(ax): _share_of_height(ax) for ax in panels}
        heights = [shares[cell] for cell in cells]
        column = figure.add_gridspec(len(cells), 1, height_ratios=heights, hspace=0.08)
        for ax in panels:
            # An axis that a row shared was labelled only at the left.
            for other in ax.get_shared_y_axes().get_siblings(ax):
                if other.yaxis.get_tick_params().get("labelleft") and _cell(other) != _cell(ax):
                    was_labelled = ax.yaxis.get_tick_params()["labelleft"]
                    changes.callback(ax.tick_params, labelleft=was_labelled)
                    ax.tick_params(labelleft=True)
                    changes.set(ax, "ylabel", ax.get_ylabel() or other.get_ylabel())
        for ax, cell in [(ax, _cell(ax)) for ax in panels]:
            changes.set(ax, "subplotspec", column[cells.index(cell)])
        for text in figure.texts:
            changes.set(text, "text", textwrap.fill(text.get_text(), int(12 * NARROW)))
        changes.callback(figure.set_size_inches, width, height)
        figure.set_size_inches(NARROW, height * sum(heights))
        yield True


def _cell(ax: Any) -> tuple[int, int]:
    """Twin axes share one."""
    return ax.get_subplotspec().get_geometry()[2:]


def _share_of_height(ax: Any) -> float:
    ratios = ax.get_gridspec().get_height_ratios()
    return sum(ratios[row] for row in ax.get_subplotspec().rowspan) / sum(ratios)
