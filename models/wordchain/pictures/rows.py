"""Arranges slots in rows, so that the links between neighbouring rows are short and seldom cross."""

import math
import random
from dataclasses import dataclass, field
from itertools import accumulate, combinations, pairwise
from statistics import fmean

GAP = 18
_TRIES = 8
_SWEEPS = 4
_NUDGES = 40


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


def arrange(slots: list[Slot], room: float) -> list[list[Slot]]:
    """Give each slot its x, within the room unless a row needs more."""
    rng = random.Random(0)
    rows = [[slot for slot in slots if slot.row == row] for row in sorted({slot.row for slot in slots})]
    rows = min((_untangle([rng.sample(row, len(row)) for row in rows]) for _ in range(_TRIES)), key=_crossings)
    room = max(room, *(sum(slot.width + slot.aside + GAP for slot in row) for row in rows))
    for _ in range(_NUDGES):
        for row in (*rows, *reversed(rows)):
            _nudge(row, room)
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
    place = row.index(slot)
    return (
        max((left.x + _distance(left, slot) for left in row[:place]), default=-math.inf),
        min((right.x - _distance(slot, right) for right in row[place + 1 :]), default=math.inf),
    )


def _distance(left: Slot, right: Slot) -> float:
    return (left.width + right.width) / 2 + left.aside + GAP


def _number(row: list[Slot]) -> None:
    for place, slot in enumerate(row):
        slot.x = place


def _untangle(rows: list[list[Slot]]) -> list[list[Slot]]:
    """Sort each row by the one above, then by the one below, then swap neighbours where that undoes a crossing."""
    for _ in range(_SWEEPS):
        for downwards in (True, False):
            for row in rows if downwards else reversed(rows):
                _number(row)
                row.sort(key=lambda slot: fmean([o.x for o in (slot.above if downwards else slot.below) or [slot]]))
                _number(row)
    for row in rows * _SWEEPS:
        for place in range(len(row) - 1):
            left, right = row[place : place + 2]
            if _crossed(right, left) <= _crossed(left, right):
                row[place : place + 2] = right, left
        _number(row)
    return rows


def _crossed(left: Slot, right: Slot) -> int:
    sides = ((left.above, right.above), (left.below, right.below))
    return sum(one.x > other.x for ones, others in sides for one in ones for other in others)


def _crossings(rows: list[list[Slot]]) -> int:
    for row in rows:
        _number(row)
    return sum(_crossed(left, right) for row in rows for left, right in combinations(row, 2))


def _nudge(row: list[Slot], room: float) -> None:
    """Move each slot towards the middle of those it is linked to. Slots that would collide move as a block."""
    steps = (_distance(left, right) for left, right in pairwise(row))
    offsets = list(accumulate(steps, initial=row[0].width / 2))
    slack = room - offsets[-1] - row[-1].width / 2 - row[-1].aside
    blocks: list[list[float]] = []
    for slot, offset in zip(row, offsets, strict=True):
        blocks.append([fmean([other.x for other in slot.above + slot.below or [slot]]) - offset])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    shifts = [min(max(fmean(block), 0), slack) for block in blocks for _ in block]
    for slot, offset, shift in zip(row, offsets, shifts, strict=True):
        slot.x = offset + shift
