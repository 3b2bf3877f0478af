"""The page's figures. They hold only numbers: users' text stays in the HTML around them."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from spikec.compiler.ir import Array

COLOURS = [to_hex(matplotlib.colormaps["tab10"](index)) for index in range(10)]
_MOST_ROWS = 256
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "spikec",
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "lines.linewidth": 1.1,
}


@dataclass(frozen=True)
class Axis:
    """A panel's rows are spread evenly from 0 to `length`."""

    title: str
    length: float


@dataclass(frozen=True)
class Panel:
    """`values` is rows x columns. Spikes, and more columns than colours, are drawn as an image.

    `floats` is the float form's twin of `values`, and a mark is a place on the axis and a column.
    """

    title: str
    axis: Axis
    values: Array
    names: Sequence[str] = ()
    floats: Array | None = None
    is_raster: bool = False
    is_logarithmic: bool = False
    marks: Sequence[tuple[float, int]] = ()

    @property
    def is_image(self) -> bool:
        return self.is_raster or (self.floats is None and self.values.shape[1] > len(COLOURS))

    @property
    def _shown(self) -> Array:
        """Of too many lines, those that get highest."""
        return np.sort(np.argsort(-self.values.max(0), kind="stable")[: len(COLOURS)])

    def legend(self) -> list[tuple[str, str]]:
        if self.is_image or not self.names:
            return []
        return [(self.names[at], colour) for at, colour in zip(self._shown, COLOURS, strict=False)]

    def picture(self) -> str:
        with matplotlib.rc_context(_STYLE):
            figure = Figure(figsize=(9, 1.6))
            axes = figure.add_axes((0.06, 0.25, 0.925, 0.7))
            self._image(axes) if self.is_image else self._lines(axes)
            axes.set(xlim=(0, self.axis.length), xlabel=self.axis.title)
            return _as_address(figure)

    def _image(self, axes: Axes) -> None:
        width = self.values.shape[1]
        starts = np.arange(0, width, -(-width // _MOST_ROWS))
        image = np.maximum.reduceat(self.values.astype(float), starts, axis=1).T
        if self.is_raster and len(self.values) <= _MOST_ROWS:
            image = np.kron(image, [0, 1, 1, 0])  # or spikes in a row would merge
        axes.imshow(
            image,
            cmap="Greys" if self.is_raster else "viridis",
            vmin=0 if self.is_raster else None,
            extent=(0, self.axis.length, -0.5, width - 0.5),
            origin="lower",
            aspect="auto",
            interpolation="none",
        )
        axes.locator_params("y", integer=True)

    def _lines(self, axes: Axes) -> None:
        places = (np.arange(len(self.values)) + 0.5) * self.axis.length / len(self.values)
        marker = "." if len(places) <= 64 else ""
        colours = dict(zip(self._shown, COLOURS, strict=False))
        for place, column in self.marks:
            axes.axvline(place, color=colours.get(column, "black"), linestyle="--")
        for column, colour in colours.items():
            if self.floats is not None:
                axes.plot(places, self.floats[:, column], color=colour, linewidth=4, alpha=0.25)
            axes.plot(places, self.values[:, column], color=colour, marker=marker, markersize=3)
        if self.is_logarithmic:
            axes.set_yscale("log")
        elif self.values.dtype.kind == "i":
            axes.locator_params("y", integer=True)


def scatter(floats: Array, integers: Array) -> str:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(3.6, 3.4))
        axes = figure.add_axes((0.17, 0.13, 0.8, 0.84))
        middle = float(np.median(floats))
        axes.axline((middle, middle), slope=1, color="#bbbbbb", zorder=0)
        axes.plot(floats, integers, ".", color=COLOURS[0], markersize=3, alpha=0.5)
        axes.set(xlabel="float", ylabel="integer")
        return _as_address(figure)


def _as_address(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
