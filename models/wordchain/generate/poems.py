"""Poems: short lines that rhyme in pairs. A line that must rhyme is grown backwards from its last word."""

from collections import defaultdict
from dataclasses import replace
from random import Random

from wordchain.chain import Chain
from wordchain.generate.composer import Composer, Sentence, at_any_order
from wordchain.generate.drafts import Draft
from wordchain.generate.options import Options
from wordchain.generate.prompts import most_telling, without_connectives
from wordchain.generate.replies import DEFAULTS, Reply, read_seeds, report
from wordchain.generate.rhymes import are_distinct, rhyme_of
from wordchain.generate.sampling import random_sentences
from wordchain.text.tokens import Phrase, is_word

POEM_LINES = 6

_LINE_LENGTH = 7
_ENDINGS = 1200  # Sentences that are read for their last words.
_ENDINGS_IN_A_ROUND = 30
_TRIES = 3  # At a couplet that reads well.
_READS_WELL = 0.9
_RHYME_BONUS = 3.0


def poem(chain: Chain, text: str, rng: Random, options: Options = DEFAULTS, lines: int = POEM_LINES) -> Reply:
    """Different lines, with the seeds spread among them. A small chain may give fewer than were asked for."""
    prompt, corrected = read_seeds(chain, text, options)
    composer = Composer(chain, prompt, options, rng, sentences=2 * lines)
    stanza: list[Sentence] = []
    if composer.sample.sentences:
        poet, couplets = _Poet(composer), (lines + 1) // 2
        seeds = [term.keys for term in most_telling(chain, without_connectives(prompt.known), lines)]
        for number in range(couplets):
            size = min(2, lines - 2 * number)
            if not (couplet := poet.couplet(seeds[number::couplets][:size], size, opens=number == 0)):
                break
            stanza += couplet
    return report(chain, prompt, corrected, stanza, options)


class _Poet:
    def __init__(self, composer: Composer) -> None:
        self._composer = composer
        goal = composer.goal(_LINE_LENGTH)
        self._goal = replace(goal, length_cost=1.5 * goal.length_cost)
        self._endings: dict[str, list[Draft]] = defaultdict(list)  # Sentences, by the rhyme that they end on.
        for draft in random_sentences(composer.chain, _ENDINGS, composer.rng):
            if draft.length >= 3 and (rhyme := self._rhyme_of(draft.keys)):
                self._endings[rhyme].append(draft)
        self._used_words: set[str] = set()

    def couplet(self, seeds: list[Phrase], size: int, *, opens: bool) -> list[Sentence]:
        """Two lines that rhyme or, failing that, any `size` lines."""
        tries: list[list[Sentence]] = []
        while size == 2 and len(seeds) < 2 and len(tries) < _TRIES:
            tries.append(self._rhyming_pair(seeds, opens))
            if _score(tries[-1]) >= _READS_WELL or self._composer.splicer.is_spent:
                break
        lines = max(tries, key=_score, default=[])
        for number in range(size):
            if number == len(lines):
                first = opens and number == 0
                line = self._line(seeds[number : number + 1], first) or self._line([], first)
                if line is None:
                    break
                lines.append(line)
            self._composer.remember(lines[number])
            self._used_words.add(_last_word(self._keys(lines[number])))
        return lines

    def _rhyming_pair(self, seeds: list[Phrase], opens: bool) -> list[Sentence]:
        if seeds or (opens and self._composer.options.start):
            first = self._line(seeds, opens)
        else:
            rhymes = [drafts for drafts in self._endings.values() if self._rhyming_with(drafts[0].keys)]
            weights = [len({_last_word(draft.keys) for draft in drafts}) for drafts in rhymes]
            first = self._ending_like(self._composer.rng.choices(rhymes, weights)[0]) if rhymes else None
        second = first and self._ending_like(self._rhyming_with(self._keys(first)))
        return [first, second] if first and second else []

    def _line(self, seeds: list[Phrase], opens: bool) -> Sentence | None:
        """A line that, if it can, ends on a word that something rhymes with."""

        def bonus(draft: Draft) -> float:
            return 0 if not draft.seams or self._rhyming_with(draft.keys) else -_RHYME_BONUS

        goal = replace(self._goal, bonus=bonus)
        return at_any_order(goal, lambda it: self._composer.around(seeds, it, opens=opens, rounds=5))

    def _ending_like(self, drafts: list[Draft]) -> Sentence | None:
        """A line with the end of one of these sentences."""
        unused = [draft for draft in drafts if _last_word(draft.keys) not in self._used_words]
        words = {_last_word(draft.keys) for draft in unused}

        def sources() -> list[Draft]:
            return self._composer.rng.sample(unused, min(len(unused), _ENDINGS_IN_A_ROUND))

        goal = replace(self._goal, last_words=words)
        return at_any_order(goal, lambda it: self._composer.search(sources, it, rounds=4))

    def _rhyming_with(self, keys: Phrase) -> list[Draft]:
        word = _last_word(keys)
        if word in self._used_words:
            return []
        drafts = self._endings.get(self._rhyme_of(keys) or "", [])
        return [draft for draft in drafts if are_distinct(word, _last_word(draft.keys))]

    def _rhyme_of(self, keys: Phrase) -> str | None:
        return rhyme_of(_last_word(keys), self._composer.sample.is_english)

    def _keys(self, line: Sentence) -> Phrase:
        return tuple(map(self._composer.chain.tokeniser.key, line.forms))


def _last_word(keys: Phrase) -> str:
    return next(filter(is_word, reversed(keys)), "")


def _score(couplet: list[Sentence]) -> float:
    return min((line.score for line in couplet), default=float("-inf"))
