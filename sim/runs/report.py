"""The report of every command: blocks laid out as one self-contained HTML page."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from sim.runs.statistics import CONFIDENCE, Rate


@dataclass(frozen=True)
class Headline:
    """Large figures by label. A `Rate` is drawn with its interval, anything else as text."""

    figures: Mapping[str, object]


@dataclass(frozen=True)
class Text:
    """Plain text. A blank line starts a new paragraph."""

    title: str
    text: str


@dataclass(frozen=True)
class Table:
    """Cells are text, numbers, booleans, `Rate`s, `Difference`s or None."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Picture:
    """The bytes of a PNG, JPEG, WebP or GIF file, still or animated."""

    data: bytes
    caption: str


@dataclass(frozen=True)
class Gallery:
    """A grid of pictures, or with `wide` one to a row, as plots need."""

    title: str
    pictures: Sequence[Picture]
    wide: bool = False


Block = Headline | Text | Table | Gallery


def render_report(title: str, blocks: Sequence[Block], *, subtitle: str = "") -> str:
    """An HTML page that loads nothing else. All text is escaped."""
    import jinja2  # Not needed until a run has ended.

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sim.runs", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": format_cell, "data_uri": _data_uri}
    environment.tests["a"] = lambda value, kind: type(value).__name__ == kind
    return environment.get_template("report.html.jinja").render(
        title=title, subtitle=subtitle, blocks=blocks, confidence=CONFIDENCE
    )


def format_cell(value: object) -> str:
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return "\N{EN DASH}"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Rate) and value.trials:
        return f"{value} of {value.trials:,}"
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if abs(float(value)) >= 100 else f"{value:.3g}"
    return str(value)


def _data_uri(data: bytes) -> str:
    from PIL import Image

    with Image.open(io.BytesIO(data)) as image:
        return f"data:{image.get_format_mimetype()};base64,{base64.b64encode(data).decode()}"
