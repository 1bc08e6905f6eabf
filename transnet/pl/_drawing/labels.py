"""Name points without the names running into each other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from transnet.pl._drawing.figure import PLAIN

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIDES = np.array([[0, 1], [0, -1], [1, 0], [-1, 0], [1, 1], [-1, 1], [1, -1], [-1, -1]])
# How far a label may move from its point, in its own heights. Beyond the first, a line leads to it.
_REACHES = (0, 1.2, 2.4)
# Names beyond this many are left out rather than cover a point or need a line.
_INSISTENT = 60
# A halo would turn the text into outlines in PDF and SVG.
_BACKING = {"boxstyle": "round,pad=0.05", "facecolor": "white", "alpha": 0.7, "linewidth": 0}


def label_points(
    ax: Axes,
    points: np.ndarray,
    radii: np.ndarray,
    names: Sequence[tuple[int, str]],
    *,
    size: float,
    required: int = 0,
    lines: np.ndarray | None = None,
) -> None:
    """Label rows of `points`, whose `radii` are in points, in the order of `names`.

    A name that finds no room is left out, unless it is among the first `required`. Names keep off `lines`, which
    are pairs of coordinates, where they can.
    """
    per_point = ax.figure.dpi / 72
    centres, frame = ax.transData.transform(points) / per_point, ax.bbox.get_points() / per_point
    lines = np.empty((0, 2, 2)) if lines is None else lines
    dots = np.linspace(lines[:, 0], lines[:, 1], 12 if len(lines) > 100 else 40).reshape(-1, 2)
    dots = ax.transData.transform(dots) / per_point
    taken, taken_halves = np.empty((0, 2)), np.empty((0, 2))
    sides, reaches = np.tile(_SIDES, (len(_REACHES), 1)), np.repeat(_REACHES, len(_SIDES))
    font = {"fontsize": size, "fontstyle": "italic", "ha": "center", "va": "center", **PLAIN}
    probe = ax.text(0, 0, "", **font)
    for rank, (row, name) in enumerate(names):
        probe.set_text(name)
        half = np.array(probe.get_window_extent().size) / per_point / 2 + 0.5
        offsets = sides * (half + ((radii[row] + reaches * size) / np.linalg.norm(sides, axis=1))[:, None])
        spots = centres[row] + offsets
        on_labels = _overlaps(spots, half, taken, taken_halves)
        on_points = np.minimum(_overlaps(spots, half, centres, 0.8 * radii[:, None] * np.ones(2)), 3)
        on_lines = np.minimum(_overlaps(spots, half, dots, np.zeros_like(dots)), 6)
        outside = ((spots - half < frame[0]) | (spots + half > frame[1])).any(axis=1)
        best = np.argmin(100 * on_labels + 10 * outside + 2 * on_points + 0.2 * on_lines + reaches)
        if (on_labels[best] or (rank >= _INSISTENT and on_points[best] + reaches[best] > 0)) and rank >= required:
            continue
        line = {"arrowstyle": "-", "lw": 0.5, "color": "black", "shrinkA": 0, "shrinkB": radii[row], "patchA": None}
        line["relpos"] = tuple((1 - sides[best]) / 2)
        label = ax.annotate(
            name,
            points[row],
            offsets[best],
            textcoords="offset points",
            arrowprops=line if reaches[best] else None,
            **font,
        )
        label.set(zorder=5, in_layout=False, bbox=_BACKING)
        taken, taken_halves = np.vstack([taken, spots[best]]), np.vstack([taken_halves, half])
    probe.remove()


def _overlaps(spots: np.ndarray, half: np.ndarray, centres: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """How many of the boxes round `centres` a box at each spot would touch."""
    near = np.abs(centres[:, 0] - spots[0, 0]) < np.ptp(spots[:, 0]) + half[0] + halves[:, 0]
    near &= np.abs(centres[:, 1] - spots[0, 1]) < np.ptp(spots[:, 1]) + half[1] + halves[:, 1]
    return (np.abs(spots[:, None] - centres[near]) < half + halves[near]).all(axis=2).sum(axis=1)
