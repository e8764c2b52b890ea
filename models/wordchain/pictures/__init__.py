"""Pictures of a chain. `graph` and `matrix` turn a diagram into shapes, which `png` and `svg` turn into files."""

from collections.abc import Callable
from typing import Literal

from wordchain.analysis.surroundings import Diagram
from wordchain.errors import InputError
from wordchain.pictures import graph, matrix, png, svg
from wordchain.pictures.shapes import MARGIN, MUTED, Picture, Text

__all__ = ["Format", "draw_graph", "draw_matrix"]

Format = Literal["png", "svg"]

_RENDERERS = {"png": png.render, "svg": svg.render}
_CAPTION_SIZE = 20


def draw_graph(diagram: Diagram, format: Format) -> bytes:
    """The states as boxes, joined by arrows that carry their probabilities."""
    return _draw(graph.picture, diagram, format)


def draw_matrix(diagram: Diagram, format: Format) -> bytes:
    """A row for each state and a column for each next token, with probabilities and counts in the cells."""
    return _draw(matrix.picture, diagram, format)


def _draw(lay_out: Callable[[Diagram], Picture], diagram: Diagram, format: Format) -> bytes:
    if format not in _RENDERERS:
        raise InputError(f"A picture can be png or svg, not {format}.")
    if not diagram.arrows:
        raise InputError("There is nothing to draw: the chain has no steps here.")
    picture = lay_out(diagram)
    return _RENDERERS[format](_captioned(picture, "Estimated from a sample") if diagram.estimated else picture)


def _captioned(picture: Picture, caption: str) -> Picture:
    text = Text(picture.width / 2, picture.height, caption, _CAPTION_SIZE, MUTED)
    return Picture(picture.width, picture.height + MARGIN, [*picture.shapes, text])
