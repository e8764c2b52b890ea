"""What a picture is made of, and its colours. Lengths are in pixels, and y grows downwards."""

from typing import NamedTuple

Point = tuple[float, float]

BACKGROUND = "#1e1f22"
PANEL = "#2b2d31"
STATE = "#404249"
FOCUS = "#4752c4"
START_FILL = "#57d68d"
END_FILL = "#ff8f87"
LINE = "#9aa1ac"
TEXT = "#ffffff"
MUTED = "#b5bac1"
FIGURE = "#ffd666"

MARGIN = 24
BASELINE = 0.35  # How far below its centre a text stands, as a share of its size.


class Box(NamedTuple):
    """A rounded rectangle around a centre."""

    x: float
    y: float
    width: float
    height: float
    radius: float
    colour: str


class Line(NamedTuple):
    points: list[Point]
    width: float
    colour: str


class Polygon(NamedTuple):
    points: list[Point]
    colour: str


class Text(NamedTuple):
    """One line of text around a centre."""

    x: float
    y: float
    text: str
    size: float
    colour: str
    turned: bool = False  # It reads upwards.


Shape = Box | Line | Polygon | Text


class Picture(NamedTuple):
    width: float
    height: float
    shapes: list[Shape]
