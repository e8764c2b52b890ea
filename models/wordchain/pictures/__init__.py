"""Pictures of a chain. `graph` and `matrix` turn a diagram into shapes, which `png` and `svg` turn into files."""

from typing import Literal

from wordchain.analysis.surroundings import Diagram
from wordchain.errors import InputError
from wordchain.pictures import graph, matrix, png, svg

__all__ = ["Format", "draw_graph", "draw_matrix"]

Format = Literal["png", "svg"]

_RENDERERS = {"png": png.render, "svg": svg.render}


def draw_graph(diagram: Diagram, format: Format) -> bytes:
    """The states as boxes, joined by arrows that carry their probabilities."""
    _check(diagram, format)
    return _RENDERERS[format](graph.picture(diagram))


def draw_matrix(diagram: Diagram, format: Format) -> bytes:
    """A row for each state and a column for each next token, with probabilities and counts in the cells."""
    _check(diagram, format)
    return _RENDERERS[format](matrix.picture(diagram))


def _check(diagram: Diagram, format: Format) -> None:
    if format not in _RENDERERS:
        raise InputError(f"A picture can be png or svg, not {format}.")
    if not diagram.arrows:
        raise InputError("There is nothing to draw: the chain has no steps here.")
