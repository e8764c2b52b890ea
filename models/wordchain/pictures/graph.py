"""A diagram as boxes and arrows.

Rows of states alternate with rows of probabilities. An arrow has a slot of its own in every row that it passes,
and bends only between rows, so it cannot run through a state or another arrow's probability.
"""

import math
from itertools import pairwise

from wordchain.analysis.surroundings import Arrow, Diagram
from wordchain.pictures import fonts
from wordchain.pictures.labels import Label, label, percentage
from wordchain.pictures.layout import GAP, Slot, arrange, assign_layers, link, straighten
from wordchain.pictures.shapes import BACKGROUND, FIGURE, LINE, MARGIN, Box, Line, Picture, Point, Polygon, Shape, Text
from wordchain.text.tokens import Phrase

_WIDEST = 760  # With more width than this, the type is too small on a phone.
_NARROWEST = 480
_FIGURE_SIZE, _FIGURE_HEIGHT = 26, 32
_HEAD = 16  # An arrowhead's length and width.
_PORT = 22  # The space between arrows where they meet a state.
_LOOP = 46  # How far a loop stands out.


def picture(diagram: Diagram) -> Picture:
    states = dict.fromkeys(state for arrow in diagram.arrows for state in (arrow.source, arrow.target))
    labels = {state: label(state, state in diagram.focus) for state in states}
    loops = [arrow for arrow in diagram.arrows if arrow.source == arrow.target]
    steps = [arrow for arrow in diagram.arrows if arrow.source != arrow.target]

    slots = _state_slots(diagram, labels, loops)
    routes = [_route(arrow, slots[arrow.source], slots[arrow.target]) for arrow in steps]
    rows = arrange([*slots.values(), *(slot for route in routes for slot in route[1:-1])], _WIDEST)
    for route in routes * 2:  # Straightening one arrow may make way for another.
        straighten(route[1:-1], rows)
    width, height = _centre(rows), _space_out(rows)

    shapes: list[Shape] = []
    for arrow, route in zip(steps, routes, strict=True):
        shapes += _arrow(_path(route), arrow)
        shapes += _figure(route[1].x, route[1].y, arrow)
    for arrow in loops:
        shapes += _loop(slots[arrow.source], arrow)
    for state, slot in slots.items():
        shapes += labels[state].shapes(slot.x, slot.y, width=slot.width)
    return Picture(width, height, shapes)


def _state_slots(diagram: Diagram, labels: dict[Phrase, Label], loops: list[Arrow]) -> dict[Phrase, Slot]:
    slots = {state: Slot(0, name.width, name.height) for state, name in labels.items()}
    for arrow in loops:
        slots[arrow.source].aside = _LOOP + _figure_width(arrow) + 4
    widths = {state: slot.width + slot.aside + GAP for state, slot in slots.items()}
    for state, layer in assign_layers(diagram, widths, _WIDEST).items():
        slots[state].row = 2 * layer
    return slots


def _route(arrow: Arrow, source: Slot, target: Slot) -> list[Slot]:
    """Link the states through the rows between them. The first slot on the way holds the probability."""
    direction = 1 if target.row > source.row else -1
    figure = Slot(source.row + direction, _figure_width(arrow), _FIGURE_HEIGHT)
    route = [source, figure, *map(Slot, range(figure.row + direction, target.row, direction)), target]
    for one, other in pairwise(route):
        link(one, other)
    for state in (source, target):
        state.width = max(state.width, _PORT * (1 + max(len(state.above), len(state.below))))
    return route


def _centre(rows: list[list[Slot]]) -> float:
    """Move the slots to the middle of the picture, and return its width."""
    left = min(row[0].x - row[0].width / 2 for row in rows)
    right = max(row[-1].x + row[-1].width / 2 + row[-1].aside for row in rows)
    width = max(right - left + 2 * MARGIN, _NARROWEST)
    for row in rows:
        for slot in row:
            slot.x += (width - left - right) / 2
    return width


def _space_out(rows: list[list[Slot]]) -> float:
    """Give the slots their y, with more space where arrows travel far sideways, and return the picture's height."""
    top: float = MARGIN
    for row in rows:
        height = max(slot.height for slot in row)
        for slot in row:
            slot.y, slot.row_height = top + height / 2, height
        sideways = max((abs(slot.x - other.x) for slot in row for other in slot.below), default=0)
        bottom = top + height
        top = bottom + _HEAD + 6 + min(4 * math.sqrt(sideways), 70)
    return bottom + MARGIN


def _port(slot: Slot, towards: Slot) -> float:
    """The x at which an arrow meets a slot. Arrows on one side keep the order of the slots they lead to."""
    side = sorted(slot.below if towards.row > slot.row else slot.above, key=lambda other: other.x)
    spacing = min(slot.width / (len(side) + 1), 2 * _PORT)
    return slot.x + (side.index(towards) - (len(side) - 1) / 2) * spacing


def _path(route: list[Slot]) -> list[Point]:
    """The points from the edge of the first slot to the edge of the last."""
    source, target = route[0], route[-1]
    direction = 1 if target.row > source.row else -1
    points = [(_port(source, route[1]), source.y + direction * source.height / 2)]
    for one, other in pairwise(route):
        leaves = _port(one, other), one.y + direction * one.row_height / 2
        enters = _port(other, one), other.y - direction * (other.row_height / 2 + (_HEAD if other is target else 0))
        points += _bend(leaves, enters)
    return [*points, (points[-1][0], target.y - direction * target.height / 2)]


def _bend(start: Point, end: Point, pieces: int = 20) -> list[Point]:
    """A Bézier curve that is upright at both ends."""
    (x, y), across, down = start, end[0] - start[0], end[1] - start[1]
    times = (piece / pieces for piece in range(pieces + 1))
    return [(x + across * t * t * (3 - 2 * t), y + down * t * (1.5 - 1.5 * t + t * t)) for t in times]


def _loop(slot: Slot, arrow: Arrow) -> list[Shape]:
    edge, radius = slot.x + slot.width / 2, 15
    angles = (math.radians(degrees) for degrees in range(-90, 91, 10))
    turn = [(edge + _LOOP - radius + radius * math.cos(a), slot.y + radius * math.sin(a)) for a in angles]
    path = [(edge, slot.y - radius), *turn, (edge, slot.y + radius)]
    return _arrow(path, arrow) + _figure(edge + slot.aside - _figure_width(arrow) / 2, slot.y, arrow)


def _arrow(path: list[Point], arrow: Arrow) -> list[Shape]:
    """A line that is thicker the likelier the step, with a head on its last straight."""
    (from_x, from_y), (x, y) = path[-2:]
    scale = _HEAD / math.dist(*path[-2:])
    across, down = (x - from_x) * scale, (y - from_y) * scale
    base_x, base_y = x - across, y - down
    head = [(x, y), (base_x - down / 2, base_y + across / 2), (base_x + down / 2, base_y - across / 2)]
    return [Line([*path[:-1], (base_x, base_y)], 2.5 + 3 * arrow.probability, LINE), Polygon(head, LINE)]


def _figure(x: float, y: float, arrow: Arrow) -> list[Shape]:
    backing = Box(x, y, _figure_width(arrow), _FIGURE_HEIGHT, 0, BACKGROUND)
    return [backing, Text(x, y, percentage(arrow.probability), _FIGURE_SIZE, FIGURE)]


def _figure_width(arrow: Arrow) -> float:
    return fonts.width(percentage(arrow.probability), _FIGURE_SIZE)
