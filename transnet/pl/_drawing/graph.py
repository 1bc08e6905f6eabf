"""Draw genes and their links."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from transnet.pl._drawing.colouring import Colouring
from transnet.pl._drawing.figure import BLUE, DARK, FONT_SIZE, GREY, PALETTE, RED, Canvas, describe, say
from transnet.pl._drawing.labels import label_points
from transnet.pl._drawing.layout import CROWDED
from transnet.pl._drawing.links import Links

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In square points: the least that a name takes, with its gene and the space round it.
_AREA_PER_NAME = 450
# In points. Smaller names cannot be read in print.
_SMALLEST_FONT = 5
# In points: the radius at which the colour of a highlighted gene shows.
_SMALLEST_FOCUS = 3
_DASHES = (0, (2, 1.2))
_KEY_VALUES = (0.6, 0.2, -0.2, -0.6)
# The opacity of an edge, and of one between neighbouring or related genes.
_OPAQUE, _FAINT = 0.85, 0.22
_NONE = np.empty(0, int)


class Panel(NamedTuple):
    title: str
    links: Links
    colouring: Colouring | None = None


def graph_size(coordinates: np.ndarray, n_panels: int) -> tuple[float, float]:
    """Inches for each panel."""
    side = float(np.clip(2 + 0.55 * np.sqrt(np.isfinite(coordinates[:, 0]).sum()), 3.5, 11 if n_panels == 1 else 5.5))
    return side, side + 0.5


def draw_graphs(
    canvas: Canvas,
    panels: Sequence[Panel],
    coordinates: np.ndarray,
    names: np.ndarray,
    *,
    legend: str,
    labels: int | np.ndarray | None = None,
    focus: np.ndarray = _NONE,
) -> None:
    """Draw the genes that have coordinates. `labels` is a number of hubs, or the positions of genes."""
    from matplotlib.lines import Line2D

    genes = np.flatnonzero(np.isfinite(coordinates[:, 0]))
    for ax, panel in zip(canvas.axes, panels, strict=True):
        describe(ax, panel.title)
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set(visible=len(panels) > 1, color=GREY)
    if not len(genes):
        for ax in canvas.axes:
            say(ax, "No edge to draw")
        return
    for ax in canvas.axes:
        _frame(ax, coordinates[genes])
    key = [
        Line2D([], [], color=RED if value > 0 else BLUE, label=f"{value:+}".replace("-", "\N{MINUS SIGN}"))
        for value in _KEY_VALUES
    ]
    # The side of the square that each gene has to itself, in points.
    room = np.sqrt(np.prod(canvas.ax.bbox.size) / len(genes)) * 72 / canvas.figure.dpi
    thickest = min(np.clip(room / 7, 4, 5), room / 5)
    for line, value in zip(key, _KEY_VALUES, strict=True):
        line.set_linewidth(_width(np.array(value), thickest).item())
    if any(panel.links.borrowed is not None and panel.links.borrowed.any() for panel in panels):
        key.append(Line2D([], [], color=DARK, linestyle=_DASHES, label="rests on the sources"))
    if any(panel.links.marked is not None and panel.links.marked.any() for panel in panels):
        key.append(Line2D([], [], color=DARK, alpha=_FAINT, linewidth=2, label="nearby or related"))
    canvas.legend(key, len(key) if len(key) < 6 else 3, title=legend)
    if panels[0].colouring is not None:
        max((panel.colouring for panel in panels if panel.colouring), key=lambda c: len(c.key)).explain(canvas)
    canvas.settle()

    x, y = coordinates[genes].T
    degrees = [panel.links.degrees(len(names))[genes] for panel in panels]
    for ax, panel, degree in zip(canvas.axes, panels, degrees, strict=True):
        _draw_links(ax, panel.links, coordinates, thickest)
        radii = np.clip(room / 5.5, 1.5, 7) * (0.35 + 0.65 * degree / max(np.max(degrees), 4))
        in_focus = np.isin(genes, focus)
        radii[in_focus] = np.maximum(radii[in_focus], _SMALLEST_FOCUS)
        rows, required = _labelled(genes, degree, in_focus, labels, int(room**2 * len(genes) / _AREA_PER_NAME))
        is_named = np.isin(np.arange(len(genes)), rows) & (room**2 > 2 * _AREA_PER_NAME or labels is not None)
        colours = np.select([in_focus, degree == 0, is_named], [PALETTE[3], GREY, DARK], "#888888")
        if panel.colouring is not None:
            colours, radii = panel.colouring.colours[genes], radii + 0.15 * radii.max()
        rims = np.where(in_focus, DARK, "white").tolist()
        ax.scatter(x, y, s=(2 * radii) ** 2, c=colours, edgecolors=rims, linewidths=radii / 7, zorder=3)
        named = [(row, str(names[genes[row]])) for row in rows]
        size = np.clip(room / 5 * np.sqrt(len(genes) / max(len(rows), 1)), _SMALLEST_FONT, FONT_SIZE)
        lines = coordinates[panel.links.ends[:CROWDED]]
        label_points(ax, coordinates[genes], radii, named, size=size, required=required, lines=lines)


def _frame(ax: Axes, points: np.ndarray) -> None:
    """Fill the axes, with a margin for the names, which is wider the smaller the figure."""
    centre, span = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0)
    half = (np.maximum(span, span.max() / 2) if span.any() else np.ones(2)) * (0.52 + 0.45 / np.sqrt(len(points)))
    ax.set(xlim=(centre[0] - half[0], centre[0] + half[0]), ylim=(centre[1] - half[1], centre[1] + half[1]))


def _width(values: np.ndarray, thickest: float) -> np.ndarray:
    return thickest * np.clip(np.abs(values), 0.08, 1)


def _draw_links(ax: Axes, links: Links, coordinates: np.ndarray, thickest: float) -> None:
    from matplotlib.collections import LineCollection

    links = links.take(np.argsort(np.abs(links.value)))  # the largest on top
    segments = coordinates[links.ends]
    colours = np.where(links.value > 0, RED, BLUE).tolist()
    lines = LineCollection(list(segments), colors=colours, linewidths=_width(links.value, thickest))
    opacity = np.full(len(segments), _OPAQUE)
    if links.borrowed is not None and links.borrowed.any():
        lines.set_linestyle([_DASHES if borrowed else "solid" for borrowed in links.borrowed])  # type: ignore[arg-type]
    if len(segments) > CROWDED:
        lengths = np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1) + 1e-9
        opacity = np.clip(2 * np.sort(lengths)[CROWDED] / lengths, 0.15, 1)
    if links.marked is not None:
        opacity[links.marked] *= _FAINT / _OPAQUE
    lines.set_alpha(opacity.tolist() or None)
    ax.add_collection(lines, autolim=False)


def _labelled(
    genes: np.ndarray, degree: np.ndarray, in_focus: np.ndarray, labels: int | np.ndarray | None, most: int
) -> tuple[np.ndarray, int]:
    """The rows to label, the most important first, and how many of them must be."""
    order = np.lexsort([-degree, ~in_focus])
    if isinstance(labels, np.ndarray):
        rows = order[(in_focus | np.isin(genes, labels))[order]]
        return rows, len(rows)
    if labels is None:
        return order[: max(most, in_focus.sum())], in_focus.sum()
    hubs = order[(~in_focus & (degree > 0))[order]][:labels]
    return np.r_[np.flatnonzero(in_focus), hubs], in_focus.sum()
