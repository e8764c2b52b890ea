"""Making one sentence at a time for a reply or a poem, and checking that it may be said."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil, inf
from random import Random
from typing import NamedTuple

import numpy as np

from wordchain.chain import START, Chain
from wordchain.generate.drafts import Draft, is_mention
from wordchain.generate.goals import Goal
from wordchain.generate.halves import Stretches
from wordchain.generate.novelty import LONGEST_RUN, Novelty, recites
from wordchain.generate.options import Options
from wordchain.generate.prompts import Prompt, is_unspaced, tokens_of
from wordchain.generate.sampling import AuthorSample, random_sentences, sentences_starting, sentences_with
from wordchain.generate.splicing import MOST_WORK, ROUNDS, Splicer, load_language
from wordchain.generate.walk import balanced, forms_of, text_of, unmatched
from wordchain.message import Author, author_named
from wordchain.text.cleaning import clean
from wordchain.text.tokens import TEXT, Phrase, is_word

Sources = Callable[[], list[Draft]]
"""Gives some more drafts to search from, each time it is called."""

_LENGTHS = 5, 18  # The fewest and the most words to aim for, unless a limit says otherwise.
_CHARACTERS_A_WORD = 6
_SOURCES, _SOURCES_FOR_SEVERAL = 24, 60  # Sentences with each seed, for one round.
_EXCERPTS = 40
_WORK_TO_RANK = 10  # For each token.

# What a fault takes off a splice's score.
_STUMP_COST = 1.2  # The message lost a link or the like.
_FLOOD_COST = 4.0
_RECENT_COST = 0.4
_REPEAT_COST = 4.0
_MID_SENTENCE_COST = 1.5  # It begins with the given words, but they did not begin the sentence that they came from.


class Sentence(NamedTuple):
    forms: list[str]
    order: int
    draft: Draft
    score: float = 0


class Composer:
    def __init__(self, chain: Chain, prompt: Prompt, options: Options, rng: Random, *, sentences: int = 1) -> None:
        """It may do enough work for that many `sentences`."""
        self.chain, self.options, self.rng = chain, options, rng
        self.sample = AuthorSample(chain, rng)
        self._is_text = chain.tokeniser is TEXT
        self._novelty = Novelty(chain)
        self._recent = options.recent.counts() if options.recent else Counter()
        self._language = load_language("english" if self.sample.is_english else "general")
        most_work = MOST_WORK * (sentences + (options.min_words or 0) // 10)
        self.splicer = Splicer(chain, self._language, rng, self._penalty, most_work)
        self._start_forms = [form for form, _ in tokens_of(chain, options.start)]
        self._start = tuple(map(chain.tokeniser.key, self._start_forms))
        self._named = {member_of(key) for key in (*prompt.phrase, *self._start) if is_mention(key)}
        self._said = {tuple(filter(is_word, prompt.phrase))}

    def usual_length(self) -> int:
        """That of one of the channel's own sentences, at random."""
        return min(max(self.rng.choice(self.sample.sentences).length, _LENGTHS[0]), _LENGTHS[1])

    def goal(self, length: int, *, sentences: int = 1) -> Goal:
        """The nearest length that the limits allow, for each of several sentences."""
        options = self.options
        shortest, longest = ceil((options.min_words or 1) / sentences), (options.max_words or inf) / sentences
        roomiest = min(longest, options.character_limit / sentences / _CHARACTERS_A_WORD)
        length = max(shortest, int(min(max(length, shortest + 1), roomiest)))
        return Goal(length, options.order, shortest, longest)

    def around(
        self, seeds: Sequence[Phrase], goal: Goal, *, opens: bool = True, rounds: int = ROUNDS
    ) -> Sentence | None:
        """A sentence with all the seeds in it. If it `opens` the reply, it begins with the options' start."""
        start = self._known_end_of_start() if opens and self._start else ()
        if opens and self._start and not start:
            return None
        unused = self.sample.sentences[:]
        size = _SOURCES_FOR_SEVERAL if len(seeds) + bool(start) > 1 else _SOURCES

        def sources() -> list[Draft]:
            drafts = sentences_starting(self.chain, start, size // 2, self.rng) if start else []
            for seed in seeds:
                drafts += sentences_with(self.chain, seed, size, self.rng)
            if not (start or seeds):
                drafts, unused[:] = unused[:] or random_sentences(self.chain, 6, self.rng), []
            return drafts

        goal = replace(goal, seeds=[(*START, *start), *seeds] if start else seeds)
        return self.search(sources, goal, start=start, rounds=rounds)

    def search(self, sources: Sources, goal: Goal, *, start: Phrase = (), rounds: int = ROUNDS) -> Sentence | None:
        """The best splice that may be said. `start` is as much of the options' start as the sources begin with."""
        own_bonus, lead = goal.bonus, len(self._start) - len(start) if start else 0
        found: list[Sentence] = []

        def bonus(draft: Draft) -> float:
            is_mid_sentence = bool(start) and not lead and not draft.opens_a_clause()
            return (own_bonus(draft) if own_bonus else 0) - _MID_SENTENCE_COST * is_mid_sentence

        def accept(draft: Draft) -> bool:
            forms = forms_of(draft.walk())
            if start:
                forms = self._start_forms + forms[len(start) :]
            if self._is_text and unmatched(forms):
                if goal.order > 1:  # Dropping the mark would make a step that was never seen.
                    return False
                forms = balanced(forms)
            found.append(Sentence(forms, 1 if lead else min(goal.order, draft.order), draft))
            return goal.shortest + lead <= word_count(forms) <= goal.longest + lead and self.may_say(found[-1])

        goal = replace(
            goal, shortest=goal.shortest - lead, longest=goal.longest - lead, bonus=bonus if start else own_bonus
        )
        best = self.splicer.best(sources, goal, accept, rounds)
        return found[-1]._replace(score=best.score) if best else None

    def excerpts(self, seed: Phrase, goal: Goal) -> list[Sentence]:
        """Short messages and parts of messages with the seed, best first. None is new enough to be said alone."""
        goal = replace(goal, seeds=[seed], longest=min(goal.longest, LONGEST_RUN))
        sources = sentences_with(self.chain, seed, _SOURCES, self.rng)
        found = []
        for draft in Stretches(sources, lambda it: -self._penalty(it), goal, self._language.scorer).excerpts(_EXCERPTS):
            forms, is_recited = forms_of(draft.walk()), recites(draft.messages[0], tuple(filter(is_word, draft.keys)))
            if not (is_recited or self._names_a_bystander(draft.keys) or (self._is_text and unmatched(forms))):
                found.append(Sentence(forms, goal.order, draft))
        return self.ranked(found, goal)

    def ranked(self, sentences: list[Sentence], goal: Goal) -> list[Sentence]:
        """Best first, with how well each one reads added to its score."""
        drafts = [sentence.draft for sentence in sentences]
        self.chain.work += _WORK_TO_RANK * sum(len(draft.keys) for draft in drafts)
        costs = goal.cost(np.array([draft.length for draft in drafts]), 0) + list(map(self._penalty, drafts))
        scores = self._language.reranker.scores(drafts) - costs + [sentence.score for sentence in sentences]
        return [sentences[at]._replace(score=float(scores[at])) for at in (-scores).argsort()]

    def may_say(self, sentence: Sentence) -> bool:
        """The checks on any text, the cheapest first."""
        text, keys = text_of(sentence.forms), tuple(map(self.chain.tokeniser.key, sentence.forms))
        return (
            len(text) <= self.options.character_limit
            and tuple(filter(is_word, keys)) not in self._said
            and not self._names_a_bystander(keys)
            and self._novelty.is_new(sentence.forms, sentence.draft.messages)
            and not self.chain.blocklist.blocks(text)
            and not (self._is_text and clean(text)[1])
            and self.options.accept(text)
        )

    def remember(self, sentence: Sentence) -> None:
        """It will not be said again, and its messages are less likely to be used."""
        self._said.add(tuple(filter(is_word, map(self.chain.tokeniser.key, sentence.forms))))
        self._recent.update(hash(message.keys) for message in sentence.draft.messages)

    def _known_end_of_start(self) -> Phrase:
        """The longest end of the start that the chain knows. What comes before that is said as it was typed."""
        endings = (self._start[at:] for at in range(max(0, len(self._start) - 6), len(self._start)))
        return next(filter(self.chain.knows, endings), ())

    def _penalty(self, draft: Draft) -> float:
        """For the messages that it uses, and for having been said lately."""
        penalty = _REPEAT_COST * self._recent.get(hash(draft.keys), 0) if draft.seams else 0
        for _, _, message, _ in draft.excerpts:
            penalty += _STUMP_COST * message.message.cut + _FLOOD_COST * self.sample.is_flood(message)
            penalty += _RECENT_COST * self._recent.get(hash(message.keys), 0)
        return penalty

    def _names_a_bystander(self, keys: Phrase) -> bool:
        members = map(member_of, filter(is_mention, keys)) if self._is_text else ()
        return any(member not in self._named or not self.options.may_mention(member) for member in members)


def at_any_order(goal: Goal, make: Callable[[Goal], Sentence | None]) -> Sentence | None:
    """A lower order is used only where the one that was asked for gives nothing."""
    for order in range(goal.order, 0, -1):
        if sentence := make(replace(goal, order=order)):
            return sentence
    return None


def member_of(mention: str) -> Author:
    return author_named(mention.strip("<@!>"))


def word_count(forms: list[str]) -> int:
    """Words are counted at spaces. In a script without them, each token is a word."""
    return 1 + sum(form.startswith(" ") or is_unspaced(form) for form in forms[1:])
