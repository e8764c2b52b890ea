"""The part of a chain that a picture shows: the states and steps around some words that tell the most."""

from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from wordchain.analysis.counting import Counts, Neighbours, commonest_first
from wordchain.analysis.sampling import OutOfTime
from wordchain.chain import START, Chain
from wordchain.generate.prompts import most_telling, read_prompt
from wordchain.text.tokens import EDGE, Phrase, is_word

START_STATE: Phrase = (EDGE, EDGE)
END_STATE: Phrase = (EDGE,)

_MOST_STATES, _MOST_ARROWS = 12, 18
_FOCUS_WORDS = 3
_INTO_FOCUS, _OUT_OF_FOCUS = 3, 4  # Arrows, for all the focus states together.
_OUT_OF_OTHERS = 2  # Arrows, for each other state.
_SMALL_FORK = 6  # A state with no more followers than this shows them all.
_FAINT = 0.01  # A step that is less likely is left out.
_FOCUS_SAMPLE, _OTHER_SAMPLE, _COUNT_SAMPLE = 600, 150, 30  # Entries, when bounded.
_FOCUS_CANDIDATES, _OTHER_CANDIDATES = 20, 6  # The commonest neighbours, among which the telling ones are sought.
_MOST_READ = 30_000  # Occurrences that are counted exactly, for the states beyond the focus.


class Arrow(NamedTuple):
    """A step between two states. A state is START_STATE, END_STATE, or the last one or two tokens said."""

    source: Phrase
    target: Phrase
    count: int  # type: ignore[assignment]
    probability: float


@dataclass(frozen=True)
class Diagram:
    arrows: list[Arrow]
    focus: list[Phrase]  # The states that were asked about.
    complete: bool  # Every arrow that leaves these states is here.
    estimated: bool = False


def surroundings(chain: Chain, text: str, *, order: int = 1, discreet: bool = False, bounded: bool = False) -> Diagram:
    """With no words, the picture begins at the start. With only unknown ones, it has no arrows."""
    return _Explorer(chain, order, discreet, bounded).diagram(text)


class _Explorer:
    """Adds arrows breadth first from the focus, until the picture is full."""

    def __init__(self, chain: Chain, order: int, discreet: bool, bounded: bool) -> None:
        self._chain, self._order, self._bounded = chain, order, bounded
        self._counts = Counts(chain, bounded=bounded, discreet=discreet)
        self._focus: list[Phrase] = []
        self._states: set[Phrase] = set()
        self._arrows: dict[tuple[Phrase, Phrase], Arrow] = {}
        self._fully_shown: set[Phrase] = set()  # States whose every follower has an arrow.

    def diagram(self, text: str) -> Diagram:
        self._focus = self._focus_states(text)
        self._states.update(map(_as_drawn, self._focus))
        with suppress(OutOfTime):  # The arrows so far make a smaller picture.
            for state in self._focus:
                self._add_steps_into(state)
            self._spread()
        is_complete = self._states - {END_STATE} <= set(map(_as_drawn, self._fully_shown))
        estimated = self._counts.sampler.has_estimated
        return Diagram(list(self._arrows.values()), list(map(_as_drawn, self._focus)), is_complete, estimated)

    def _focus_states(self, text: str) -> list[Phrase]:
        if not text.strip():
            return [START]
        prompt = read_prompt(self._chain, text)
        if self._order == 2 and len(prompt.phrase) > 1 and self._chain.knows(prompt.phrase[-2:]):
            return [prompt.phrase[-2:]]
        states = []
        for term in most_telling(self._chain, prompt.known, _FOCUS_WORDS):
            if len(term.keys) >= self._order:
                states.append(term.keys[-self._order :])
            else:  # A second-order state is a pair, so a lone word stands for the commonest pair that ends in it.
                before = self._counts.neighbours(term.keys, _OTHER_SAMPLE, _OTHER_CANDIDATES).before
                states += [(key, *term.keys) for key in commonest_first(before)[:1]]
        return states

    def _spread(self) -> None:
        queue, visited, unread = deque(self._focus), set(self._focus), _MOST_READ
        while queue:
            state = queue.popleft()
            if state not in self._focus:
                frequency = self._chain.frequency(state)
                if len(self._states) == _MOST_STATES and frequency > _OTHER_SAMPLE:
                    continue  # So common a state is hardly a small fork, and could only add new states.
                if not self._bounded and frequency > unread:
                    continue
                unread -= frequency
            for target in self._add_steps_out_of(state):
                if target[-1] != EDGE and target not in visited:
                    visited.add(target)
                    queue.append(target)

    def _add_steps_into(self, state: Phrase) -> None:
        def source_of(key: str) -> Phrase:
            return (key, *state)[: self._order]

        before = self._neighbours(state).before
        telling = self._most_telling(before, _FOCUS_CANDIDATES, source_of)
        likely = [key for key in telling if before[key] >= _FAINT * self._chain.frequency(source_of(key))]
        for key in likely[: max(1, _INTO_FOCUS // len(self._focus))]:
            self._add(source_of(key), state, before[key], max(before[key], self._total(source_of(key))))

    def _total(self, state: Phrase) -> int:
        """How often it occurs. With nothing to hide, the index's entries say so without any message being read."""
        if self._bounded or self._chain.blocklist or self._chain.is_hidden:
            return self._counts.count(state, _COUNT_SAMPLE)
        return sum(len(seqs) for postings in self._chain.postings(state) for seqs in postings.blocks())

    def _add_steps_out_of(self, state: Phrase) -> list[Phrase]:
        """Returns the states that they lead to."""

        def target_of(key: str) -> Phrase:
            return (*state, key)[-self._order :]

        total, after, _ = self._neighbours(state)
        likeliest = commonest_first(after)
        if len(after) <= _SMALL_FORK and after.total() == total:
            wanted = [key for key in likeliest if after[key] >= _FAINT * total]
        else:
            candidates = _FOCUS_CANDIDATES if state in self._focus else _OTHER_CANDIDATES
            telling = [key for key in self._most_telling(after, candidates, target_of) if after[key] >= _FAINT * total]
            if state in self._focus:
                wanted = [*dict.fromkeys(likeliest[:1] + telling)][: max(2, _OUT_OF_FOCUS // len(self._focus))]
            elif is_word(state[-1]):  # In a large chain, arrows back to earlier states only make a tangle.
                wanted = [key for key in telling[:_OUT_OF_OTHERS] if target_of(key) not in self._states]
            else:  # What follows a punctuation mark has little to do with the focus.
                wanted = []
        added = [key for key in wanted if self._add(state, target_of(key), after[key], total)]
        if sum(after[key] for key in added) == total:
            self._fully_shown.add(state)
        return list(map(target_of, added))

    def _neighbours(self, state: Phrase) -> Neighbours:
        if state in self._focus:
            return self._counts.neighbours(state, _FOCUS_SAMPLE // len(self._focus), _FOCUS_CANDIDATES)
        return self._counts.neighbours(state, _OTHER_SAMPLE, _OTHER_CANDIDATES)

    def _most_telling(self, counts: Counter[str], candidates: int, state_of: Callable[[str], Phrase]) -> list[str]:
        """The commonest keys, best first. A step tells most when it is a large part of both of its states' uses."""

        def strength(key: str) -> float:
            self._counts.sampler.check_time()
            count = counts[key]  # Less one, since a step that was seen only once may be chance.
            return count * (count - 1) / max(count, self._chain.frequency(state_of(key)))

        return sorted(commonest_first(counts)[:candidates], key=strength, reverse=True)

    def _add(self, source: Phrase, target: Phrase, count: int, total: int) -> bool:
        ends = _as_drawn(source), END_STATE if target[-1] == EDGE else target
        if len(self._states.union(ends)) > _MOST_STATES or len(self._arrows) >= _MOST_ARROWS:
            return False
        self._states.update(ends)
        self._arrows[ends] = Arrow(*ends, count, count / total)
        return True


def _as_drawn(state: Phrase) -> Phrase:
    return START_STATE if state == START else state
