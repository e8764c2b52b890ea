"""Sorts states into layers, so that most arrows point down and few are long."""

import random
from collections.abc import Mapping

from wordchain.analysis.surroundings import END_STATE, START_STATE, Diagram
from wordchain.text.tokens import Phrase

_TRIES = 30
_LAYER_COST = 2  # One more layer is as bad as this many arrows growing by a layer.
_UPWARD_COST = 2


def assign(diagram: Diagram, widths: Mapping[Phrase, float], room: float) -> dict[Phrase, int]:
    """Each state's layer, from 0 at the top. No arrow joins two states of a layer, and each layer fits the room."""
    rng = random.Random(0)
    links = [(arrow.source, arrow.target) for arrow in diagram.arrows if arrow.source != arrow.target]
    # A whole chain reads best in the order it is walked.
    roots = [START_STATE] if diagram.complete and START_STATE in widths else []

    def cost(layers: dict[Phrase, int]) -> int:
        drops = [layers[target] - layers[source] for source, target in links]
        return sum(abs(drop) + _UPWARD_COST * (drop < 0) for drop in drops) + _LAYER_COST * max(layers.values())

    orders = (
        _flow_order(roots + rng.sample(list(widths), len(widths)), rng.sample(links, len(links))) for _ in range(_TRIES)
    )
    return min((_stack(order, links, widths, room) for order in orders), key=cost)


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
    order: list[Phrase], links: list[tuple[Phrase, Phrase]], widths: Mapping[Phrase, float], room: float
) -> dict[Phrase, int]:
    """Put each state in the first layer with room below its earlier neighbours, then shorten what can be."""
    neighbours = {state: [a if b == state else b for a, b in links if state in (a, b)] for state in order}
    layers: dict[Phrase, int] = {}

    def has_room(layer: int, state: Phrase) -> bool:
        taken = sum(widths[other] for other in layers if layers[other] == layer)
        return not taken or taken + widths[state] <= room

    for state in order:
        layer = 1 + max((layers[other] for other in neighbours[state] if other in layers), default=-1)
        while not has_room(layer, state):
            layer += 1
        layers[state] = layer

    for state in reversed(order):
        below = [layers[other] for other in neighbours[state] if layers[other] > layers[state]]
        if state != START_STATE and 2 * len(below) > len(neighbours[state]):
            free = [layer for layer in range(layers[state], min(below)) if has_room(layer, state)]
            layers[state] = max(free, default=layers[state])

    used = sorted(set(layers.values()))
    return {state: used.index(layer) for state, layer in layers.items()}
