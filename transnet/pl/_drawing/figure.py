"""The colours, axes and output that the plots share."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from transnet._utils.files import FilePath, replacing
from transnet._utils.messages import unknown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Panels: TypeAlias = "Axes | Sequence[Axes] | np.ndarray"

# Okabe and Ito's colours, which readers with any colour blindness tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000")
# Their vermilion looks orange in a thin line, so what is positive has a red of its own.
BLUE, RED, DARK, GREY = PALETTE[0], "#C51B2B", "#333333", "#BBBBBB"
MARKERS = "osD^vP<X>*h"
FONT_SIZE = 9
# In inches. Panels that fill this still have text of six points or more when they are printed on A4.
_PAGE_WIDTH, _PAGE_HEIGHT, _LOWEST_PANEL = 11, 14, 2
# In inches, the least that a named row takes. So many rows fill a page.
_LOWEST_ROW, MOST_ROWS = 0.125, 40
# An image has the resolution of print, unless it would then be too large for a screen.
_DPI, _MOST_PIXELS = 300, 1900
# The usual compression takes half as long again, for a file that is 7% smaller.
_QUICKLY = {".png": {"pil_kwargs": {"compress_level": 2}}}
# In inches, round a saved figure.
_MARGIN = 0.1
# In points, between a panel and the notes beside it.
_BESIDE = 3.5
# Longer names of gene sets would leave no room for the plot.
_LONGEST_NAME = 48
# Clustering holds a distance for each two rows.
_MOST_TO_CLUSTER = 3000
# For text from the data: matplotlib would read what stands between two dollar signs as a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


class Canvas:
    """The axes of one plot: the caller's, or `count` new ones of `size` inches each, or as high as a page allows."""

    def __init__(self, ax: Panels | None, size: tuple[float, float], count: int = 1, columns: int = 4) -> None:
        import matplotlib.pyplot as plt

        self.is_new, self._is_settled = ax is None, False
        if ax is None:
            rows = math.ceil(count / min(columns, max(_PAGE_WIDTH // size[0], 2)))
            columns = math.ceil(count / rows)
            height = size[1] if rows == 1 else min(size[1], max(_PAGE_HEIGHT / rows, _LOWEST_PANEL))
            figure = plt.figure(figsize=(size[0] * columns, height * rows), layout="constrained")
            ax = [figure.add_subplot(rows, columns, k + 1) for k in range(count)]
        self.axes: list[Axes] = list(np.ravel(np.asarray(ax, object)))
        if len(self.axes) != count:
            raise ValueError(f"This plot has {count} panel(s), but ax has {len(self.axes)}. Name one target for each.")
        self.ax = self.axes[0]
        self.figure: Any = self.ax.figure.figure  # the second step leaves a subfigure
        self._height = height if self.is_new else self.ax.bbox.height / self.figure.dpi + 1
        for panel in self.axes:
            panel.spines[["top", "right"]].set_visible(False)
            panel.tick_params(labelsize=FONT_SIZE)
            panel.grid(False)

    def rows_that_fit(self, inches_for_text: float = 1) -> int:
        return int(np.clip((self._height - inches_for_text) / _LOWEST_ROW, 3, MOST_ROWS))

    def legend(self, handles: Sequence[Any], columns: int, drop: float = 0.0, title: str | None = None) -> None:
        """Under the figure, or `drop` points under the first of the caller's axes."""
        from matplotlib.transforms import offset_copy

        title = title and wrapped(title, _letters(self.ax, 0) * min(len(self.axes), 2))
        style: dict[str, Any] = {"handles": handles, "ncols": columns, "title": title, "frameon": False}
        style |= {"fontsize": FONT_SIZE - 1, "title_fontsize": FONT_SIZE - 1, "columnspacing": 1.2}
        if self.is_new:
            legend = self.figure.legend(loc="outside lower center", **style)
        else:
            below = offset_copy(self.ax.transAxes, self.figure, y=-drop, units="points")
            legend = self.ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, **style)
        for text in (*legend.get_texts(), legend.get_title()):
            text.set(multialignment="center", **PLAIN)

    def settle(self) -> None:
        """Give the axes their final size, so that what is placed in points stays clear of its neighbours."""
        if engine := self.figure.get_layout_engine():
            engine.execute(self.figure)
        for panel in self.axes:
            panel.apply_aspect()
        self._is_settled = True

    def finish(self, show: bool | None, save: FilePath | None) -> Any:
        import matplotlib.pyplot as plt
        from matplotlib.backends import BackendFilter, backend_registry

        try:
            if save is not None:
                self._save(save)
            if show is None:
                file_backends = backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)
                show = self.is_new and plt.get_backend().lower() not in file_backends
            if show:
                plt.show()
        finally:
            if save is not None and self.is_new:
                plt.close(self.figure)
        return self.ax if len(self.axes) == 1 else np.array(self.axes, object)

    def _save(self, path: FilePath) -> None:
        import matplotlib

        formats = [f".{name}" for name in self.figure.canvas.get_supported_filetypes()]
        if Path(path).suffix.lower() not in formats:
            raise unknown("suffix for save", Path(path).suffix, formats)
        dpi = min(_DPI, _MOST_PIXELS / max(self.figure.get_size_inches()))
        box, engine = "tight", self.figure.get_layout_engine()
        if self.is_new:  # or savefig would lay the figure out again, and draw it once more to measure it
            if not self._is_settled:
                self.settle()
            box = self.figure.get_tightbbox().padded(_MARGIN)
            self.figure.set_layout_engine(None)
        # Journals ask for text that can be edited.
        with replacing(path) as draft, matplotlib.rc_context({"pdf.fonttype": 42, "svg.fonttype": "none"}):
            self.figure.savefig(draft, dpi=dpi, bbox_inches=box, **_QUICKLY.get(draft.suffix, {}))
        if self.is_new:
            self.figure.set_layout_engine(engine)


def describe(ax: Axes, title: str = "", x: str = "", y: str = "") -> None:
    """Each text is broken into lines that fit its panel."""
    is_narrow = ax.bbox.width < 3 * ax.figure.dpi
    # With its height stated, matplotlib does not measure every tick to place the title.
    ax.set_title(wrapped(title, _letters(ax, 0)), y=1, fontsize=FONT_SIZE + (-0.5 if is_narrow else 1), **PLAIN)
    ax.set_xlabel(wrapped(x, _letters(ax, 0)), fontsize=FONT_SIZE, **PLAIN)
    ax.set_ylabel(wrapped(y, _letters(ax, 1)), fontsize=FONT_SIZE, **PLAIN)


def _letters(ax: Axes, axis: int) -> int:
    """About as many as fit along that side."""
    return max(int(15 * ax.bbox.size[axis] / ax.figure.dpi), 34)


def key(label: str, colour: str, **style: Any) -> Any:
    """An entry of a legend."""
    from matplotlib.lines import Line2D

    return Line2D([], [], color=colour, label=label, **style)


def name_rows(ax: Axes, names: Iterable[str], size: float = FONT_SIZE) -> None:
    """The first name is at the top."""
    names = list(names)
    ax.set_yticks(range(len(names)), names, fontsize=size, **PLAIN)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0, left=False)


def note_beside(ax: Axes, notes: Sequence[str], style: str = "normal") -> None:
    """A text to the right of each row."""
    beside = ax.get_yaxis_text2_transform(_BESIDE)[0]
    for row, note in enumerate(notes):
        ax.text(1, row, note, transform=beside, va="center_baseline", fontsize=FONT_SIZE - 1, fontstyle=style, **PLAIN)


def name_genes_beside(ax: Axes, rows: Sequence[Iterable[str]]) -> None:
    note_beside(ax, list(map(", ".join, rows)), "italic")


def stripe_rows(ax: Axes, count: int) -> None:
    for row in range(0, count, 2):
        ax.axhspan(row - 0.5, row + 0.5, color="#F2F2F2", linewidth=0, zorder=-1)


def name_columns(ax: Axes, names: Iterable[str], size: float = FONT_SIZE, angle: float = 45) -> None:
    names, align = list(names), "center" if angle == 90 else "right"
    turned: dict[str, Any] = {"rotation": angle, "ha": align, "rotation_mode": "default" if angle == 90 else "anchor"}
    ax.set_xticks(range(len(names)), names, fontsize=size, **turned, **PLAIN)
    ax.tick_params(axis="x", length=0, bottom=False)


def draw_matrix(
    ax: Axes, values: np.ndarray, label: str, *, signed: bool, aspect: Any = "auto", limit: float = 0
) -> None:
    """With a colour bar. Missing values are grey."""
    import matplotlib
    from matplotlib.colors import LinearSegmentedColormap

    diverging = LinearSegmentedColormap.from_list("signed", ["#003F66", BLUE, "white", RED, "#67001F"], N=255)
    colours = (diverging if signed else matplotlib.colormaps["Blues"]).with_extremes(bad="#E5E5E5")
    limit = limit or np.nanmax(np.abs(values), initial=0) or 1
    scale: dict[str, Any] = {"vmin": -limit if signed else 0, "vmax": limit}
    image = ax.imshow(values, cmap=colours, aspect=aspect, interpolation="none", **scale)
    colour_bar(ax, image, label, 0.6)
    ax.spines[:].set(visible=True, color=GREY)


def colour_bar(ax: Axes, scale: Any, label: str, height: float) -> None:
    bar = ax.figure.colorbar(scale, ax=ax, shrink=height, aspect=25)
    bar.set_label(label, fontsize=FONT_SIZE, **PLAIN)
    bar.ax.tick_params(labelsize=FONT_SIZE - 1)


def write_cells(ax: Axes, values: np.ndarray, form: str, dark_above: float) -> None:
    """The numbers of a matrix that are not missing, in white on the dark cells."""
    for row, column in np.argwhere(np.isfinite(values)):
        style = {"color": "white" if abs(values[row, column]) > dark_above else "black", "fontsize": FONT_SIZE - 2}
        ax.text(column, row, format(values[row, column], form), style, ha="center", va="center")


def clustered(rows: np.ndarray, metric: str = "euclidean") -> np.ndarray:
    """An order with like rows side by side."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import pdist

    if len(rows) < 3:
        return np.arange(len(rows))
    if len(rows) > _MOST_TO_CLUSTER:
        return np.argsort(np.linalg.svd(rows, full_matrices=False).U[:, 0])
    distances = np.nan_to_num(pdist(rows, metric), nan=1).clip(min=0)
    # The best order of the leaves is cubic in their number.
    return hierarchy.leaves_list(hierarchy.linkage(distances, "average", optimal_ordering=len(rows) <= 300))


def say(ax: Axes, message: str) -> None:
    """Stand in for a plot that has nothing to show."""
    message = wrapped(message, _letters(ax, 0))
    ax.text(0.5, 0.5, message, ha="center", va="center", fontsize=FONT_SIZE, transform=ax.transAxes, **PLAIN)
    ax.set_axis_off()


def notice(ax: Panels | None, message: str) -> Canvas:
    """A small figure that only says so."""
    canvas = Canvas(ax, (4, 2))
    say(canvas.ax, message)
    return canvas


def wrapped(label: str, width: int = 30) -> str:
    lines = label.split("\n")
    return "\n".join(textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False) for line in lines)


def shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}\N{HORIZONTAL ELLIPSIS}"


def room_for(names: Iterable[str]) -> float:
    """About the inches that the longest name takes."""
    return 0.07 * max(map(len, names), default=0)
