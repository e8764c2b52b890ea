"""Choose the states and arrows around some words that fit in one picture."""

from collections import deque
from functools import cache, partial

from wordchain.analysis import diagram
from wordchain.analysis.counting import is_shared, neighbours
from wordchain.analysis.diagram import Arrow, Diagram
from wordchain.analysis.prediction import Option, ranked
from wordchain.chain import START, Chain
from wordchain.generate.prompts import most_telling, read_prompt
from wordchain.text.tokens import EDGE, Phrase

_STATES, _ARROWS = 12, 18
_FOCUS_WORDS = 3
_AROUND_FOCUS, _FURTHER = 4, 2  # Arrows for each state, while new states are wanted.
_SMALL_FORK = 6
_READING = 12_000  # Messages to read for the states beyond the focus.


def surroundings(chain: Chain, text: str, *, order: int = 1, discreet: bool = False) -> Diagram:
    """With no words, the picture begins at the start. With only unknown ones, it has no arrows."""
    focus = _focus(chain, text, order)
    around = cache(partial(neighbours, chain))
    arrows: dict[tuple[Phrase, Phrase], Arrow] = {}
    states = {_node(state) for state in focus}

    def likeliest(state: Phrase, top: int, forwards: bool) -> list[Option]:
        def may_show(key: str) -> bool:
            return not discreet or is_shared(chain, (*state, key) if forwards else (key, *state))

        return ranked(around(state).after if forwards else around(state).before, top, may_show)[:top]

    def add(source: Phrase, target: Phrase, count: int, probability: float) -> bool:
        ends = _node(source), diagram.END if target[-1] == EDGE else _node(target)
        if len(states.union(ends)) > _STATES or len(arrows) >= _ARROWS:
            return False
        states.update(ends)
        arrows[ends] = Arrow(*ends, count, probability)
        return True

    for state in focus:
        for option in likeliest(state, max(1, (_AROUND_FOCUS - 1) // len(focus)), forwards=False):
            source = (option.word or EDGE, *state)[:order]
            total = sum(len(seqs) for _, seqs in chain.occurrences(source))
            add(source, state, option.count, option.count / max(option.count, total))

    queue, visited, budget, complete = deque(focus), set(focus), _READING, True
    while queue:
        state = queue.popleft()
        if state not in focus and (budget := budget - chain.frequency(state)) < 0:
            budget, complete = budget + chain.frequency(state), False
            continue
        options = likeliest(state, _SMALL_FORK, forwards=True)
        wanted = max(_FURTHER, _AROUND_FOCUS // len(focus)) if state in focus else _FURTHER
        shown = 0
        for rank, option in enumerate(options):
            target = (*state, option.word or EDGE)[-order:]
            # A small chain is shown whole. In a large one, arrows back to earlier states only make a tangle.
            is_small = len(around(state).after) <= _SMALL_FORK
            is_wanted = is_small or (rank < wanted and (state in focus or _node(target) not in states))
            if is_wanted and add(state, target, option.count, option.probability):
                shown += 1
                if option.word and target not in visited:
                    visited.add(target)
                    queue.append(target)
        complete &= shown == len(around(state).after)
    complete &= {arrow.source for arrow in arrows.values()} <= set(map(_node, visited))
    return Diagram(list(arrows.values()), [_node(state) for state in focus], complete)


def _node(state: Phrase) -> Phrase:
    return diagram.START if state == START else state


def _focus(chain: Chain, text: str, order: int) -> list[Phrase]:
    prompt = read_prompt(chain, text)
    if not text.strip():
        return [START]
    if order == 2 and len(prompt.phrase) > 1 and chain.knows(prompt.phrase[-2:]):
        return [prompt.phrase[-2:]]
    words = [term.keys[-order:] for term in most_telling(chain, prompt.known, _FOCUS_WORDS)]
    return [word if len(word) == order else _usual_pair(chain, word) for word in words]


def _usual_pair(chain: Chain, word: Phrase) -> Phrase:
    """A second-order state is a pair, so a lone word stands for the commonest pair that ends in it."""
    return (neighbours(chain, word).before.most_common(1)[0][0], *word)
