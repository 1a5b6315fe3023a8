"""A sheet of a journal's width, laid out in inches from its top left corner, that grows downward as it is filled.

Placing things by measurement takes a fraction of the time of matplotlib's layout engines, and never squeezes a panel.
Matplotlib loads when a figure is first drawn, so the API and the client can list figures without it.
"""

import io
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import format_of
from coexpo.report.figures.names import BREAK, SMALLER
from coexpo.report.figures.names import clipped as clipped

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any

FigureFormat = Literal["svg", "pdf", "png"]
PAGE = 7.2
"""Two columns of a journal: 183 mm."""
MARGIN = 0.12
TEXT, SMALL, TINY = 8.0, 7.0, 5.5
DPI, MOST_PIXELS = 300, 25e6

INK, MUTED, RULE, BAND, ALARM = "#1A1A1A", "#5F6368", "#B8BCC2", "#F2F4F6", "#B3261E"
BLUE, ORANGE, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
COLOURS = (BLUE, "#E69F00", GREEN, PURPLE, "#56B4E9", ORANGE, INK, "#F0E442")
"""Okabe and Ito's, which readers with any kind of colour blindness can tell apart."""

TICKS = {"labelsize": SMALL, "color": MUTED, "labelcolor": INK, "major.size": 2.5, "major.width": 0.6, "major.pad": 2}
STYLE: dict[Any, Any] = {
    "font.size": TEXT,
    "text.parse_math": False,
    "text.color": INK,
    "text.hinting": "none",
    "axes.edgecolor": MUTED,
    "axes.facecolor": "none",
    "axes.labelsize": SMALL,
    "axes.labelpad": 2.5,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "lines.linewidth": 1.1,
    "legend.frameon": False,
    "legend.fontsize": SMALL,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "coexpo",
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in TICKS.items()},
}
NEEDLESS_DIGITS = re.compile(r"((?:^L| d=\"M) -?\d+\.\d\d)\d* (-?\d+\.\d\d)\d* $", re.MULTILINE)
"""Of a point on an SVG path, past a hundredth of a printer's point. They are a third of a file of curves."""
UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


@contextmanager
def styled() -> Iterator[None]:
    """Our style, whatever the user's own is. A glyph that no font has is a box in PNG and PDF, and right in SVG."""
    import matplotlib as mpl

    from coexpo.report.figures.fonts import FAMILIES

    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(STYLE | {"font.family": list(FAMILIES)})
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@lru_cache(4096)
def width_of(text: str, size: float = TEXT, weight: str = "normal") -> float:
    from matplotlib import font_manager, textpath

    if BREAK in text:
        return max(width_of(line, SMALLER * size, weight) for line in text.split(BREAK))
    font = font_manager.FontProperties(size=size, weight=weight)
    return textpath.text_to_path.get_text_width_height_descent(fmt.visible(text), font, ismath=False)[0] / 72


def widest(texts: Iterable[str], size: float = TEXT) -> float:
    return max(
        (
            width_of(text, size)
            for text in sorted(set(texts), key=lambda each: len(each) / (1 + each.count(BREAK)))[-30:]
        ),
        default=0.0,
    )


def wrapped(text: str, width: float, size: float, weight: str = "normal") -> list[str]:
    letters = int(len(text) * min(width / max(width_of(text, size, weight), 1e-9), 2))
    while letters > 4:
        lines = textwrap.wrap(fmt.visible(text), letters)
        if all(width_of(line, size, weight) <= width for line in lines):
            return lines
        letters -= 1 + letters // 40
    return [text]


class Picture:
    """A finished figure. It displays in a notebook, and `figure` is matplotlib's own object, for last touches."""

    def __init__(self, figure: Any, title: str) -> None:
        self.figure, self.title = figure, title

    def to_bytes(self, format: FigureFormat) -> bytes:
        from coexpo.report.figures.fonts import with_fonts

        width, height = self.figure.get_size_inches()
        dpi = min(DPI, (MOST_PIXELS / (width * height)) ** 0.5)
        with styled():
            options: dict[str, Any] = {"metadata": {"Title": self.title, **UNDATED[format]}, "facecolor": "white"}
            options |= {"pil_kwargs": {"compress_level": 2}} if format == "png" else {}
            self.figure.savefig(file := io.BytesIO(), format=format, dpi=dpi, **options)
        if format != "svg":
            return file.getvalue()
        return with_fonts(NEEDLESS_DIGITS.sub(r"\1 \2", file.getvalue().decode())).encode()

    def save(self, path: str | Path) -> None:
        """Write an `.svg`, `.pdf` or `.png` file."""
        Path(path).write_bytes(self.to_bytes(format_of(path, get_args(FigureFormat))))

    def __repr__(self) -> str:
        return f"<Picture: {self.title}>"

    def _repr_svg_(self) -> str:
        return self.to_bytes("svg").decode()


class Canvas:
    """`y` is how far down the sheet is filled."""

    def __init__(self, title: str, warning: str | None, width: float = PAGE) -> None:
        from matplotlib.figure import Figure
        from matplotlib.transforms import Affine2D, ScaledTranslation

        self.figure, self.width, self.y = Figure(), width, MARGIN
        self._title = fmt.visible(title)
        corner = ScaledTranslation(0, 1, self.figure.transFigure)  # type: ignore[arg-type]
        self.inches = Affine2D().scale(1, -1) + self.figure.dpi_scale_trans + corner
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}
        self.paragraph(title, TEXT + 1.5, weight="bold")
        if warning:
            self.paragraph(warning, TEXT, weight="bold", color=ALARM)
        self.y += 0.1

    def text(self, x: float, y: float, text: str, size: float = TEXT, ha: str = "left", **style: Any) -> None:
        """One line, or two smaller ones in its place, whose middle is at `y`."""
        if BREAK in text:
            across = 0.5 * SMALLER * size / 72
            for side, line in zip((-across, across), text.split(BREAK, 1), strict=True):
                at = (x + side, y) if style.get("rotation") else (x, y + side)
                self.text(*at, line, SMALLER * size, ha, **style)
        elif text:
            baseline = y + 0.35 * size / 72
            self.figure.text(x, baseline, fmt.visible(text), size=size, ha=ha, transform=self.inches, **style)

    def paragraph(self, text: str, size: float, weight: str = "normal", color: str = INK) -> None:
        for line in wrapped(text, self.width - 2 * MARGIN, size, weight):
            self.text(MARGIN, self.y + 0.65 * size / 72, line, size, weight=weight, color=color)
            self.y += 1.35 * size / 72

    def legend(self, entries: dict[str, dict[str, Any]]) -> None:
        """A line of keys, each drawn with the given properties of a line."""
        from matplotlib.lines import Line2D

        x = MARGIN
        for label, style in entries.items():
            self.figure.add_artist(Line2D([x, x + 0.11, x + 0.22], [self.y + 0.04] * 3, transform=self.inches, **style))
            self.text(x + 0.28, self.y + 0.04, label, SMALL)
            x += 0.45 + width_of(label, SMALL)
        self.y += 0.22

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        self._boxes[axes] = left, top, width, height
        return axes

    def grid(
        self, titles: list[str], across: int, height: float, indent: float = 0, share: float = 1
    ) -> Iterator[Axes]:
        """Panels in rows, each with `indent` to its left for ticks, and a title over at most `share` of it."""
        gap, above, below = 0.2, 0.17, 0.3
        step = (self.width - 2 * MARGIN + gap / 2) / across
        top, self.y = self.y, self.y + -(-len(titles) // across) * (above + height + below) - 0.08
        for place, title in enumerate(titles):
            x, y = MARGIN + indent + place % across * step, top + place // across * (above + height + below)
            self.text(
                x, y + 0.05, clipped(title, int((step - indent) * share * 14), wrap=True), SMALL + 0.5, weight="bold"
            )
            yield self.axes(x, y + above, step - gap - indent, height)

    def axis_label(self, text: str) -> None:
        """One label under all panels."""
        self.text(self.width / 2, self.y + 0.06, text, ha="center")
        self.y += 0.16

    def finish(self, *notes: str | None) -> Picture:
        if note := " ".join(filter(None, notes)):
            self.y += 0.08
            self.paragraph(note, SMALL, color=MUTED)
        total = self.y + MARGIN
        self.figure.set_size_inches(self.width, total)
        for axes, (left, top, width, height) in self._boxes.items():
            axes.set_position((left / self.width, 1 - (top + height) / total, width / self.width, height / total))
        return Picture(self.figure, self._title)
