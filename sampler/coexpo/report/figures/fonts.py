"""The fonts of every figure. They are installed with the package, so that a figure is the same on any machine."""

import io
import re
import string
from base64 import b64encode
from functools import lru_cache
from html import unescape
from pathlib import Path

import matplotlib as mpl
from matplotlib.font_manager import FontEntry, fontManager, get_font

OURS, MATPLOTLIBS = Path(__file__).with_name("typefaces"), Path(mpl.get_data_path(), "fonts", "ttf")
FAMILIES = {
    "Liberation Sans": {400: OURS / "LiberationSans-Regular.ttf", 700: OURS / "LiberationSans-Bold.ttf"},
    "DejaVu Sans": {400: MATPLOTLIBS / "DejaVuSans.ttf", 700: MATPLOTLIBS / "DejaVuSans-Bold.ttf"},
    "WenQuanYi Micro Hei": dict.fromkeys((400, 700), OURS / "wqy-microhei.ttc"),
}
"""Files by weight. A character is drawn in the first family that has it."""
USUAL = frozenset(string.ascii_letters + string.digits + string.punctuation + " \N{MINUS SIGN}…→")
"""Always embedded, so that most figures share one subset, which is slow to make."""

# Of equal matches matplotlib takes the first, so these win over a system's own versions.
fontManager.ttflist[:0] = [
    FontEntry(str(path), name=family, weight=weight, size="scalable")
    for family, files in FAMILIES.items()
    for weight, path in files.items()
]


def with_fonts(svg: str) -> str:
    """An SVG file that carries the glyphs of its text. Editors ignore them, and get Arial, which has equal widths."""
    rules = ["text{text-rendering:geometricPrecision}"]
    texts = re.findall(r"<text ([^>]*)>([^<]*)", svg)
    for weight in 400, 700:
        wanted = USUAL.union(*(unescape(text) for style, text in texts if ("weight: 700" in style) == (weight == 700)))
        for family, files in FAMILIES.items():
            font = get_font(files[weight])
            if found := frozenset(each for each in wanted if font.get_char_index(ord(each))):
                source = f"url(data:font/woff;base64,{_subset(files[weight], found)})"
                rules.append(f"@font-face{{font-family:'{family}';font-weight:{weight};src:{source}}}")
                wanted -= found
    named = svg.replace("font-family: 'Liberation Sans',", "font-family: 'Liberation Sans', Arial, Helvetica,")
    return named.replace("</style>", "".join(rules) + "</style>", 1)


@lru_cache(32)
def _subset(path: Path, characters: frozenset[str]) -> str:
    from fontTools import subset
    from fontTools.ttLib import TTFont

    options = subset.Options(hinting=False)
    options.drop_tables += ["FFTM"]
    with TTFont(path, fontNumber=0, recalcTimestamp=False) as font:
        subsetter = subset.Subsetter(options)
        subsetter.populate(text="".join(characters))
        subsetter.subset(font)
        font.flavor = "woff"
        font.save(file := io.BytesIO())
    return b64encode(file.getvalue()).decode()
