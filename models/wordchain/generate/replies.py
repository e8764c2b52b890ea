"""Replies: make a few candidates around the user's words, and say the best one that is new.

The work is counted in candidates, never in time, so the same random seed always gives the same reply.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from operator import itemgetter
from pathlib import Path
from random import Random
from typing import NamedTuple

from wordchain.chain import Chain, TokenisedMessage
from wordchain.generate.balance import balanced
from wordchain.generate.growing import Grower
from wordchain.generate.joining import join
from wordchain.generate.novelty import LONGEST_RUN, Novelty, plainly_quotes
from wordchain.generate.prompts import ALL_USED, TELLING, Prompt, merged, most_telling, read_prompt
from wordchain.generate.scoring import awkwardness
from wordchain.generate.voices import Voices
from wordchain.generate.walk import Walk, anchor, forms_of, plain_walk, text_of
from wordchain.text.cleaning import clean
from wordchain.text.tokens import TEXT, Phrase, is_word, positions

MAX_CHARACTERS = 1200
POEM_LINES = 6

_LENGTHS = 5, 45  # The least and most tokens to aim for.
_SHORT = 8  # Tokens in a line of a poem, or in each of several sentences.
_CANDIDATES = 4  # In each round.
_ROUNDS = 8
_EFFORT = 80  # For each join in the first round; later rounds search further.
_SMOOTH = 2.0  # A candidate this smooth ends its round.
_GOOD_ENOUGH = 2.8  # Anything more awkward waits for later rounds to do better.


class Source(NamedTuple):
    """A message that a reply was made from."""

    store: Path
    seq: int
    id: int | None
    thread: int | None


@dataclass(frozen=True)
class Reply:
    text: str | None  # None if nothing new can be made.
    used: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    order: int = 2  # 1 if any step had to be of the first order.
    sources: list[Source] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.text is not None

    def __str__(self) -> str:
        return self.text or ""


class _Sentence(NamedTuple):
    forms: list[str]
    order: int
    lines: list[TokenisedMessage]

    @classmethod
    def of(cls, walk: Walk, order: int) -> "_Sentence":
        return cls(forms_of(walk), order, list(dict.fromkeys(line for line, _ in walk)))


def reply(chain: Chain, text: str, rng: Random, *, order: int = 2, most_seeds: int = ALL_USED) -> Reply:
    """A new sentence with the known words of the text in it."""
    prompt = read_prompt(chain, text)
    sentence = _Composer(chain, prompt, order, rng).around(_seeds(chain, prompt, most_seeds))
    return _report(chain, prompt, [sentence] if sentence else [])


def raw_reply(chain: Chain, text: str, rng: Random, *, order: int = 2) -> Reply:
    """One unfiltered walk, through the phrase if the chain knows it or else through its most telling word."""
    prompt = read_prompt(chain, text)
    seeds = [prompt.phrase] if prompt.phrase and chain.knows(prompt.phrase) else _seeds(chain, prompt, 1)
    walk = plain_walk(chain, seeds[0] if seeds else (), order, rng)
    return _report(chain, prompt, [_Sentence.of(walk, order)] if walk else [])


def poem(chain: Chain, text: str, rng: Random, *, lines: int = POEM_LINES, order: int = 2) -> Reply:
    """Different short lines, with the seeds spread among them. A small chain may give fewer than were asked for."""
    prompt = read_prompt(chain, text)
    seeds = [term.keys for term in most_telling(chain, prompt.known, lines)]
    seeded = {n * lines // len(seeds): [seed] for n, seed in enumerate(seeds)}
    composer = _Composer(chain, prompt, order, rng)
    stanza = [line for n in range(lines) if (line := composer.verse(seeded.get(n, [])))]
    return _report(chain, prompt, stanza)


class _Composer:
    def __init__(self, chain: Chain, prompt: Prompt, order: int, rng: Random) -> None:
        self._chain, self._prompt, self._order, self._rng = chain, prompt, order, rng
        self._voices, self._novelty = Voices(chain, rng), Novelty(chain)
        self._said = {tuple(filter(is_word, prompt.phrase))}
        self._topic = {key for term in prompt.known if len(term.typed) > 3 for key in term.keys}

    def around(self, seeds: list[Phrase]) -> _Sentence | None:
        if not self._voices.lines:
            return None
        want = len(self._rng.choice(self._voices.lines).keys) - 2
        want = min(max(want, _LENGTHS[0]), _LENGTHS[1])
        for plan, order, rounds in self._plans(seeds):
            if sentence := self._best(plan, order, want, rounds):
                return sentence
        return self._apart(seeds) if seeds else None

    def verse(self, seeds: list[Phrase]) -> _Sentence | None:
        if not self._voices.lines:
            return None
        self._voices = Voices(self._chain, self._rng)
        return self._short(seeds) or (self._short([]) if seeds else None)

    def _plans(self, seeds: list[Phrase]) -> Iterator[tuple[list[Phrase], int, int]]:
        """Seeds, order and rounds to try, from the most faithful to the least."""
        phrase = self._prompt.phrase
        is_whole = 1 < len(phrase) <= LONGEST_RUN and [phrase] != seeds and self._chain.knows(phrase)
        for order in range(self._order, 0, -1):
            if is_whole:
                yield [phrase], order, _ROUNDS
        grouped = merged(self._chain, seeds, phrase)
        if grouped not in (seeds, [phrase]):
            yield grouped, self._order, 2
        for order in range(self._order, 0, -1):
            yield seeds, order, _ROUNDS

    def _short(self, seeds: list[Phrase]) -> _Sentence | None:
        attempts = (self._best(seeds, order, _SHORT, _ROUNDS) for order in range(self._order, 0, -1))
        return next(filter(None, attempts), None)

    def _apart(self, seeds: list[Phrase]) -> _Sentence | None:
        """A short sentence for each seed. One that no new sentence can hold stands alone in front."""
        sentences = {seed: self._short([seed]) if len(seeds) > 1 else None for seed in seeds}
        made = list(filter(None, sentences.values())) or list(filter(None, [self._short([])]))
        if not made:
            return None
        alone = [anchor(self._chain, seed, self._rng) for seed, sentence in sentences.items() if sentence is None]
        whole = _Sentence([], 1, [])
        for (first, *rest), _, lines in [_Sentence.of(walk, 1) for walk in alone if walk] + made:
            if whole.forms and whole.forms[-1][-1].isalnum() and self._chain.tokeniser is TEXT:
                whole.forms.append(".")
            whole.forms.extend([" " + first.removeprefix(" "), *rest])
            whole.lines.extend(lines)
        return whole if self._accept(whole) else made[0]

    def _best(self, seeds: list[Phrase], order: int, want: int, rounds: int) -> _Sentence | None:
        """Each round adds candidates and lowers the bar, until one that clears it is new."""
        topic = self._topic.difference(*seeds)
        candidates: list[tuple[float, Walk]] = []
        for attempt in range(rounds):
            grower = Grower(self._chain, self._voices, order, self._rng, is_eager=attempt > 2 and attempt % 2 == 1)
            for core in self._cores(seeds, order, attempt):
                length = max(want + attempt, int(len(core) * 1.3) + 2)
                if (walk := grower.complete(core, length)) and not plainly_quotes(walk):
                    candidates.append((awkwardness(self._chain, self._voices, walk, length, topic), walk))
                    if candidates[-1][0] <= _SMOOTH:
                        break
            candidates.sort(key=itemgetter(0), reverse=True)
            bar = _GOOD_ENOUGH + 0.5 * attempt + 0.7 * max(0, len(seeds) - 1) if attempt < rounds - 1 else inf
            while candidates and candidates[-1][0] <= bar:
                sentence = _Sentence.of(candidates.pop()[1], order)
                if self._chain.tokeniser is TEXT:
                    sentence = sentence._replace(forms=balanced(sentence.forms))
                if self._accept(sentence):
                    return sentence
        return None

    def _cores(self, seeds: list[Phrase], order: int, attempt: int) -> list[Walk]:
        """Walks that hold all the seeds, for one round's candidates to grow from."""
        chain, rng = self._chain, self._rng
        if not seeds:
            lines = (Voices(chain, rng) if attempt else self._voices).lines
            return [[(line, 0), (line, 1)] for line in lines[:_CANDIDATES]]
        if len(seeds) == 1:
            return list(filter(None, (anchor(chain, seeds[0], rng) for _ in range(_CANDIDATES))))
        ordered = rng.sample(seeds, len(seeds)) if attempt else seeds
        anchors = list(filter(None, (anchor(chain, seed, rng) for seed in ordered)))
        core = join(chain, anchors, order, _EFFORT * (1 + attempt // 2), rng)
        return [core] * (_CANDIDATES - 1) if core else []

    def _accept(self, sentence: _Sentence) -> bool:
        """Whether it may be said. If so, it may not be said again."""
        text, chain = text_of(sentence.forms), self._chain
        words = tuple(filter(is_word, map(chain.tokeniser.key, sentence.forms)))
        if (
            words in self._said
            or len(text) > MAX_CHARACTERS
            or not self._novelty.is_new(sentence.forms, sentence.lines)
            or chain.blocklist.blocks(text)
            or (chain.tokeniser is TEXT and clean(text)[1])
        ):
            return False
        self._said.add(words)
        return True


def _seeds(chain: Chain, prompt: Prompt, most: int) -> list[Phrase]:
    limit = most if len(prompt.known) <= ALL_USED else min(most, TELLING)
    return [term.keys for term in most_telling(chain, prompt.known, limit)]


def _report(chain: Chain, prompt: Prompt, sentences: list[_Sentence]) -> Reply:
    """The sentences, one to a line."""
    unknown = [term.typed for term in prompt.unknown]
    if not sentences:
        return Reply(None, unknown=unknown)
    keys = tuple(chain.tokeniser.key(form) for sentence in sentences for form in sentence.forms)
    lines = dict.fromkeys(line for sentence in sentences for line in sentence.lines)
    return Reply(
        text="\n".join(text_of(sentence.forms) for sentence in sentences),
        used=[term.typed for term in prompt.known if positions(term.keys, keys)],
        unknown=unknown,
        order=min(sentence.order for sentence in sentences),
        sources=[Source(line.store.path, line.seq, line.message.id, line.message.thread) for line in lines],
    )
