"""Where a graph's states and arrows go, by Sugiyama's method.

States are sorted into layers, so that most arrows point down and few are long. Then the slots in each row are
ordered and moved, so that the links between neighbouring rows are short and seldom cross.
"""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate, combinations, pairwise
from statistics import fmean

from wordchain.analysis.surroundings import END_STATE, START_STATE, Diagram
from wordchain.text.tokens import Phrase

GAP = 18

_LAYERINGS, _ORDERINGS = 30, 8  # Random tries, of which the best is kept.
_LAYER_COST = 2  # One more layer is as bad as this many arrows growing by a layer.
_UPWARD_COST = 2
_SWEEPS = 4
_NUDGES = 40


def assign_layers(diagram: Diagram, widths: Mapping[Phrase, float], max_width: float) -> dict[Phrase, int]:
    """Each state's layer, from 0 at the top. No arrow joins two states of a layer, and none is too wide."""
    rng = random.Random(0)
    links = [(arrow.source, arrow.target) for arrow in diagram.arrows if arrow.source != arrow.target]
    # A whole chain reads best in the order it is walked.
    roots = [START_STATE] if diagram.complete and START_STATE in widths else []

    def cost(layers: dict[Phrase, int]) -> int:
        drops = [layers[target] - layers[source] for source, target in links]
        return sum(abs(drop) + _UPWARD_COST * (drop < 0) for drop in drops) + _LAYER_COST * max(layers.values())

    orders = (
        _flow_order(roots + rng.sample(list(widths), len(widths)), rng.sample(links, len(links)))
        for _ in range(_LAYERINGS)
    )
    return min((_stack(order, links, widths, max_width) for order in orders), key=cost)


def _flow_order(states: list[Phrase], links: list[tuple[Phrase, Phrase]]) -> list[Phrase]:
    """An order in which only links that close a cycle lead backwards."""
    unseen = set(states)
    order: list[Phrase] = []

    def visit(state: Phrase) -> None:
        if state in unseen:
            unseen.remove(state)
            for source, target in links:
                if source == state:
                    visit(target)
            order.insert(0, state)

    for state in states:
        visit(state)
    return sorted(order, key=lambda state: (state != START_STATE, state == END_STATE))


def _stack(
    order: list[Phrase], links: list[tuple[Phrase, Phrase]], widths: Mapping[Phrase, float], max_width: float
) -> dict[Phrase, int]:
    """Put each state in the first layer with space below its earlier neighbours, then shorten what can be."""
    neighbours = {state: [a if b == state else b for a, b in links if state in (a, b)] for state in order}
    layers: dict[Phrase, int] = {}

    def fits(layer: int, state: Phrase) -> bool:
        taken = sum(widths[other] for other in layers if layers[other] == layer)
        return not taken or taken + widths[state] <= max_width

    for state in order:
        layer = 1 + max((layers[other] for other in neighbours[state] if other in layers), default=-1)
        while not fits(layer, state):
            layer += 1
        layers[state] = layer

    for state in reversed(order):
        below = [layers[other] for other in neighbours[state] if layers[other] > layers[state]]
        if state != START_STATE and 2 * len(below) > len(neighbours[state]):
            free = [layer for layer in range(layers[state], min(below)) if fits(layer, state)]
            layers[state] = max(free, default=layers[state])

    used = sorted(set(layers.values()))
    return {state: used.index(layer) for state, layer in layers.items()}


@dataclass(eq=False)
class Slot:
    """The space that a state, a probability or a passing arrow takes up in a row."""

    row: int
    width: float = 10
    height: float = 0
    aside: float = 0  # More space on the right.
    x: float = 0
    y: float = 0
    row_height: float = 0
    above: list["Slot"] = field(default_factory=list, repr=False)
    below: list["Slot"] = field(default_factory=list, repr=False)


def link(one: Slot, other: Slot) -> None:
    upper, lower = sorted((one, other), key=lambda slot: slot.row)
    upper.below.append(lower)
    lower.above.append(upper)


def arrange(slots: list[Slot], max_width: float) -> list[list[Slot]]:
    """Give each slot its x, within `max_width` unless a row needs more."""
    rng = random.Random(0)
    rows = [[slot for slot in slots if slot.row == row] for row in sorted({slot.row for slot in slots})]
    rows = min((_untangle([rng.sample(row, len(row)) for row in rows]) for _ in range(_ORDERINGS)), key=_crossings)
    max_width = max(max_width, *(sum(slot.width + slot.aside + GAP for slot in row) for row in rows))
    for _ in range(_NUDGES):
        for row in (*rows, *reversed(rows)):
            _nudge(row, max_width)
    return rows


def straighten(slots: list[Slot], rows: list[list[Slot]]) -> None:
    """Line up slots of consecutive rows, in stretches as long as their neighbours allow."""
    stretch: list[Slot] = []
    least, most = -math.inf, math.inf
    for slot in slots:
        low, high = _leeway(slot, next(row for row in rows if slot in row))
        if low > most or high < least:
            stretch, least, most = [], low, high
        stretch.append(slot)
        least, most = max(least, low), min(most, high)
        x = min(max(fmean(member.x for member in stretch), least), most)
        for member in stretch:
            member.x = x


def _leeway(slot: Slot, row: list[Slot]) -> tuple[float, float]:
    """The least and the greatest x that keep a slot clear of its neighbours."""
    index = row.index(slot)
    return (
        max((left.x + _distance(left, slot) for left in row[:index]), default=-math.inf),
        min((right.x - _distance(slot, right) for right in row[index + 1 :]), default=math.inf),
    )


def _distance(left: Slot, right: Slot) -> float:
    return (left.width + right.width) / 2 + left.aside + GAP


def _number(row: list[Slot]) -> None:
    for index, slot in enumerate(row):
        slot.x = index


def _untangle(rows: list[list[Slot]]) -> list[list[Slot]]:
    """Sort each row by the one above, then by the one below, then swap neighbours where that undoes a crossing."""
    for _ in range(_SWEEPS):
        for downwards in (True, False):
            for row in rows if downwards else reversed(rows):
                _number(row)
                row.sort(key=lambda slot: fmean([o.x for o in (slot.above if downwards else slot.below) or [slot]]))
                _number(row)
    for row in rows * _SWEEPS:
        for index in range(len(row) - 1):
            left, right = row[index : index + 2]
            if _crossed(right, left) <= _crossed(left, right):
                row[index : index + 2] = right, left
        _number(row)
    return rows


def _crossed(left: Slot, right: Slot) -> int:
    sides = ((left.above, right.above), (left.below, right.below))
    return sum(one.x > other.x for ones, others in sides for one in ones for other in others)


def _crossings(rows: list[list[Slot]]) -> int:
    for row in rows:
        _number(row)
    return sum(_crossed(left, right) for row in rows for left, right in combinations(row, 2))


def _nudge(row: list[Slot], max_width: float) -> None:
    """Move each slot towards the middle of those it is linked to. Slots that would collide move as a block."""
    steps = (_distance(left, right) for left, right in pairwise(row))
    offsets = list(accumulate(steps, initial=row[0].width / 2))
    slack = max_width - offsets[-1] - row[-1].width / 2 - row[-1].aside
    blocks: list[list[float]] = []
    for slot, offset in zip(row, offsets, strict=True):
        blocks.append([fmean([other.x for other in slot.above + slot.below or [slot]]) - offset])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    shifts = [min(max(fmean(block), 0), slack) for block in blocks for _ in block]
    for slot, offset, shift in zip(row, offsets, shifts, strict=True):
        slot.x = offset + shift
