"""Draw genes, their links and their names."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from transnet.pl._drawing import figure as draw
from transnet.pl._drawing.colouring import Colouring
from transnet.pl._drawing.figure import BLUE, DARK, FONT_SIZE, GREY, PALETTE, PLAIN, RED, Canvas, Panels
from transnet.pl._drawing.layout import CROWDED
from transnet.pl._drawing.links import NO_GENES, Links

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.font_manager import FontProperties

# Inches for each of one, two, up to nine and more panels, and the genes that can be read in a square inch.
_LARGEST_SIDES, _GENES_PER_AREA = (7.5, 5, *[3.3] * 7, 2.75), 2.8
# Fewer genes would not show a network's shape, though a small panel can name only their hubs.
_LEAST_GENES = 60
# In square points: the least that a name takes, with its gene and the space round it.
_AREA_PER_NAME = 1300
# In points: the smallest name that can be read in print, and the radius at which a highlighted gene's colour shows.
_SMALLEST_FONT, _SMALLEST_FOCUS = 6.5, 3
# In inches. A larger figure is shrunk to be printed, and its names with it.
_A4 = (8.3, 11.7)
_DASHES = (0, (2, 1.2))
_KEY_VALUES = (0.6, 0.2, -0.2, -0.6)
# The opacity of an edge, and of one between neighbouring or related genes.
_OPAQUE, _FAINT = 0.85, 0.22
# Where a name may stand: on eight sides of its point, and this many of its heights away, with a line that leads to it.
_SIDES = np.tile([[0, 1], [0, -1], [1, 0], [-1, 0], [1, 1], [-1, 1], [1, -1], [-1, -1]], (3, 1))
_REACHES = np.repeat([0, 1.2, 2.4], 8)
# Names beyond this many are left out rather than cover a point or need a line.
_INSISTENT = 60
# A halo would turn the text into outlines in PDF and SVG.
_BACKING: dict[str, Any] = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "zorder": 4, "in_layout": False}
_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
# In points: the room round a name, and the part of it that its backing leaves bare.
_MARGIN, _BARE_MARGIN = 1, 0.6


class Panel(NamedTuple):
    title: str
    links: Links
    whole: Links  # of which `links` are drawn. They decide which genes are hubs


def genes_that_fit(n_panels: int) -> int:
    return max(int(_GENES_PER_AREA * _largest_side(n_panels) ** 2), _LEAST_GENES)


def _largest_side(n_panels: int) -> float:
    return _LARGEST_SIDES[:n_panels][-1]


def draw_graphs(
    given: Panels | None,
    panels: Sequence[Panel],
    coordinates: np.ndarray,
    names: np.ndarray,
    *,
    legend: str,
    why_empty: str,
    labels: int | np.ndarray | None = None,
    focus: np.ndarray = NO_GENES,
    colouring: Colouring | None = None,
) -> Canvas:
    """Draw the genes that have coordinates. `labels` is a number of hubs, or the positions of genes."""
    genes = np.flatnonzero(np.isfinite(coordinates[:, 0]))
    side = min(max(2 + 0.55 * np.sqrt(len(genes)), 3.5), _largest_side(len(panels)))
    canvas = Canvas(given, (side, side + 0.7), len(panels))
    for ax, panel in zip(canvas.axes, panels, strict=True):
        draw.describe(ax, panel.title)
        if not len(genes):
            draw.say(ax, why_empty)
    if not len(genes):
        return canvas
    points, in_focus = coordinates[genes], np.isin(genes, focus)
    for ax in canvas.axes:
        _frame(ax, points)
        ax.spines[:].set(visible=len(panels) > 1, color=GREY)
    # The side of the square that each gene has to itself, in points.
    room = np.sqrt(np.prod(canvas.ax.bbox.size) / len(genes)) * 72 / canvas.figure.dpi
    thickest = min(np.clip(room / 10, 4, 5), room / 5)
    _explain_links(canvas, [panel.links for panel in panels], thickest, legend)
    if colouring is not None:
        _explain_colours(canvas, colouring)
    canvas.settle()

    x, y = points.T
    degrees = np.array([panel.whole.degrees(len(names))[genes] for panel in panels])
    smallest = min(_SMALLEST_FONT * max(1, *(canvas.figure.get_size_inches() / _A4)), FONT_SIZE)
    area_per_name = _AREA_PER_NAME * (smallest / _SMALLEST_FONT) ** 2
    for at, (ax, panel, degree) in enumerate(zip(canvas.axes, panels, degrees, strict=True)):
        _draw_links(ax, panel.links, coordinates, thickest)
        radii = np.clip(room / 5.5, 1.5, 7) * (0.45 + 0.55 * degree / max(degrees.max(), 4))
        radii[in_focus] = np.maximum(radii[in_focus], _SMALLEST_FOCUS)
        colours = colouring.colours[at] if colouring else np.select([in_focus, degree == 0], [PALETTE[3], GREY], DARK)
        rims = np.where(in_focus, DARK, "white").tolist()
        ax.scatter(x, y, s=(2 * radii) ** 2, c=colours, edgecolors=rims, linewidths=radii / 7, zorder=3)
        rows = np.lexsort([-degree, ~in_focus])
        if isinstance(labels, np.ndarray):
            rows = rows[(in_focus | np.isin(genes, labels))[rows]]
        elif labels is None:
            rows = rows[: int(np.prod(ax.bbox.size * 72 / canvas.figure.dpi) / area_per_name)]
        else:
            rows = rows[(in_focus | (degree > 0))[rows]][: in_focus.sum() + labels]
        size = np.clip(room / 6 * np.sqrt(len(genes) / max(len(rows), 1)), smallest, FONT_SIZE)
        named, lines = dict(zip(rows, names[genes[rows]], strict=True)), coordinates[panel.links.ends[:CROWDED]]
        label_points(ax, points, radii, named, size, lines, all_of_them=isinstance(labels, np.ndarray))
    return canvas


def _frame(ax: Axes, points: np.ndarray) -> None:
    """Fill the axes, with a margin for the names, which is wider the smaller the figure."""
    centre, span = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0)
    half = (np.maximum(span, span.max() / 2) if span.any() else np.ones(2)) * (0.52 + 0.45 / np.sqrt(len(points)))
    low, high = centre - half, centre + half
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xticks=[], yticks=[])


def _width(values: Any, thickest: float) -> Any:
    return thickest * np.clip(np.abs(values), 0.08, 1)


def _explain_links(canvas: Canvas, networks: Sequence[Links], thickest: float, title: str) -> None:
    key = [
        draw.key(f"{value:+}".replace("-", "\N{MINUS SIGN}"), RED if value > 0 else BLUE, lw=_width(value, thickest))
        for value in _KEY_VALUES
    ]
    if any(links.borrowed.any() for links in networks):
        key.append(draw.key("rests on the sources", DARK, linestyle=_DASHES))
    if any(links.marked.any() for links in networks):
        key.append(draw.key("nearby or related", DARK, alpha=_FAINT, lw=2))
    canvas.legend(key, 4 if len(key) == 4 else 3, title=title)


def _explain_colours(canvas: Canvas, colouring: Colouring) -> None:
    """Beside the figure, or beside the last of the caller's axes."""
    from matplotlib.legend import Legend

    ax = canvas.axes[-1]
    if not isinstance(colouring.key, dict):
        draw.colour_bar(ax, colouring.key, colouring.title, 0.4)
        return
    dots = [draw.key(name, colour, marker="o", linestyle="") for name, colour in colouring.key.items()]
    if canvas.is_new:
        legend = canvas.figure.legend(dots, list(colouring.key), loc="outside right center")
    else:
        legend = ax.add_artist(Legend(ax, dots, list(colouring.key), loc="center left", bbox_to_anchor=(1, 0.5)))
    legend.set(title=colouring.title, frame_on=False, clip_on=False)
    for text in (*legend.get_texts(), legend.get_title()):
        text.set(fontsize=FONT_SIZE - 1, **PLAIN)


def _draw_links(ax: Axes, links: Links, coordinates: np.ndarray, thickest: float) -> None:
    from matplotlib.collections import LineCollection

    links = links.take(np.argsort(np.abs(links.value)))  # the largest on top
    segments, opacity = coordinates[links.ends], np.where(links.marked, _FAINT, _OPAQUE)
    if len(segments) > CROWDED:
        lengths = np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1) + 1e-9
        opacity *= np.clip(2 * np.sort(lengths)[CROWDED] / lengths, 0.15, 1)
    lines = LineCollection(list(segments), colors=np.where(links.value > 0, RED, BLUE).tolist())
    dashes = [_DASHES if borrowed else "solid" for borrowed in links.borrowed] if links.borrowed.any() else "solid"
    lines.set(linewidths=_width(links.value, thickest), linestyle=dashes, alpha=opacity.tolist() or None)
    ax.add_collection(lines, autolim=False)


def label_points(
    ax: Axes,
    points: np.ndarray,
    radii: np.ndarray,
    names: dict[int, str],
    size: float,
    lines: np.ndarray,
    *,
    all_of_them: bool = False,
) -> None:
    """Name rows of `points`, whose `radii` are in points, as long as there is room. Names keep off `lines` if they can.

    adjustText takes thirty times as long, and lets names overlap where they do not all fit.
    """
    from matplotlib.collections import PolyCollection
    from matplotlib.font_manager import FontProperties
    from matplotlib.transforms import Affine2D

    per_point = ax.figure.dpi / 72
    centres, frame = ax.transData.transform(points) / per_point, ax.bbox.get_points() / per_point
    dots = np.linspace(lines[:, 0], lines[:, 1], 12 if len(lines) > 100 else 40).reshape(-1, 2)
    dots = ax.transData.transform(dots) / per_point
    # What a name may cover, as left, bottom, right and top: the points, the lines, and the names that have a place.
    boxes = [_box(centres, 0.8 * radii[:, None]), _box(dots, 0), np.full((len(names), 4), np.nan)]
    kinds, obstacles = np.repeat(np.eye(3), list(map(len, boxes)), axis=0), np.vstack(boxes).T.copy()
    taken, anchors, backings = obstacles.T[len(centres) + len(dots) :], [], []
    font = FontProperties(style="italic", size=1)
    style = {"fontsize": size, "fontstyle": "italic", "ha": "center", "va": "center", "zorder": 5, **PLAIN}
    for rank, (row, name) in enumerate(names.items()):
        half = size * np.array([sum(_advance(letter, font) for letter in name), 1]) / 2 + _MARGIN
        offsets = _SIDES * (half + ((radii[row] + _REACHES * size) / np.linalg.norm(_SIDES, axis=1))[:, None])
        spots = _box(centres[row] + offsets, half)
        near = np.flatnonzero(_overlap([*spots[:, :2].min(axis=0), *spots[:, 2:].max(axis=0)], obstacles))
        counts = _overlap(spots.T[:, :, None], obstacles[:, near]) @ kinds[near]
        on_points, on_lines, on_labels = np.minimum(counts, [3, 6, np.inf]).T
        outside = ((spots[:, :2] < frame[0]) | (spots[:, 2:] > frame[1])).any(axis=1)
        best = np.argmin(100 * on_labels + 10 * outside + 2 * on_points + 0.2 * on_lines + _REACHES)
        is_awkward = rank >= _INSISTENT and on_points[best] + _REACHES[best] > 0
        if (on_labels[best] or outside[best] or is_awkward) and not all_of_them:
            continue
        line = {"arrowstyle": "-", "lw": 0.5, "shrinkA": 0, "shrinkB": radii[row], "patchA": None}
        leader = line | {"relpos": tuple((1 - _SIDES[best]) / 2)} if _REACHES[best] else None
        label = ax.annotate(name, points[row], offsets[best], textcoords="offset points", arrowprops=leader, **style)
        label.set_in_layout(False)
        label.set_annotation_clip(False)
        taken[rank] = spots[best]
        anchors.append(points[row])
        backings.append(offsets[best] + (half - _BARE_MARGIN) * _CORNERS)
    # One collection is drawn in a tenth of the time that a box for each name takes.
    in_points = Affine2D().scale(1 / 72) + ax.figure.figure.dpi_scale_trans
    at: dict[str, Any] = {"offsets": np.reshape(anchors, (-1, 2)), "offset_transform": ax.transData}
    ax.add_collection(PolyCollection(backings, transform=in_points, **at, **_BACKING), autolim=False)


@lru_cache(maxsize=1000)
def _advance(letter: str, font: FontProperties) -> float:
    """The points that a letter adds to a name. To measure each whole name takes half as long as to draw it."""
    from matplotlib.textpath import text_to_path

    wide, narrow = (text_to_path.get_text_width_height_descent(text, font, False)[0] for text in (f"|{letter}|", "||"))
    return wide - narrow


def _box(centres: np.ndarray, halves: Any) -> np.ndarray:
    return np.hstack([centres - halves, centres + halves])


def _overlap(box: Any, other: np.ndarray) -> np.ndarray:
    return (box[0] < other[2]) & (other[0] < box[2]) & (box[1] < other[3]) & (other[1] < box[3])
