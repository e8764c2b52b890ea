"""Several short sentences in a row, for seeds that no one sentence can hold."""

from collections.abc import Sequence
from itertools import permutations, product
from math import inf

from wordchain.generate.composer import Composer, Sentence, at_any_order, word_count
from wordchain.generate.drafts import joined
from wordchain.generate.goals import Goal
from wordchain.generate.prompts import is_unspaced
from wordchain.generate.walk import anchor, draft_of_walk, forms_of
from wordchain.generate.word_classes import is_function_word
from wordchain.text.tokens import TEXT, Phrase

_SHORT = 5  # Words in each sentence.
_CHOICES = 8  # Parts of messages, for each sentence.
_MOST_TRIED = 66
_NEEDS_NO_RIVAL = 1.8  # The score of a part that a splice is unlikely to beat.
_BARE_SEED_SCORE = -0.5
_ENGLISH_LINKS = ["Also,", "Anyway,", "By the way,"]
_RUN_ON_COST, _UNLINKED_RUN_ON_COST = 0.2, 3.0  # One sentence is the funnier, and the less likely to jar.


def several_sentences(composer: Composer, groups: list[list[Phrase]], goal: Goal) -> Sentence | None:
    """A sentence for each group of seeds. With a start, the first group is the one that opens the reply."""
    choices = [_choices(composer, group, len(groups), opens=number == 0) for number, group in enumerate(groups)]
    sequences = [choices] if composer.options.start else permutations(choices)
    rows = [row for sequence in sequences for row in product(*sequence)]
    rows.sort(key=lambda row: -sum(sentence.score for sentence in row))
    texts = [text for row in rows[:_MOST_TRIED] if _fits(composer, text := _in_a_row(composer, row))]
    best = next(filter(composer.may_say, composer.ranked(texts, goal)), None)
    cost = _RUN_ON_COST if composer.sample.is_english else _UNLINKED_RUN_ON_COST
    return best and best._replace(score=best.score - cost)


def _choices(composer: Composer, seeds: list[Phrase], sentences: int, *, opens: bool) -> list[Sentence]:
    """Parts of messages. Where those are few or poor, also a splice, and the seed on its own."""
    goal = composer.goal(_SHORT + 2 * (len(seeds) > 1), sentences=sentences)
    excerpts = composer.excerpts(seeds[0], goal)[:_CHOICES] if len(seeds) == 1 else []
    best_score = excerpts[0].score if excerpts else -inf
    if best_score >= _NEEDS_NO_RIVAL:
        return excerpts
    choices = [*excerpts, at_any_order(goal, lambda it: composer.around(seeds, it, opens=opens, rounds=2))]
    if len(seeds) == 1 and best_score < 0 and (walk := anchor(composer.chain, seeds[0], composer.rng)):
        choices.append(Sentence(forms_of(walk), 1, draft_of_walk(walk), _BARE_SEED_SCORE))
    return list(filter(None, choices))


def _in_a_row(composer: Composer, sentences: Sequence[Sentence]) -> Sentence:
    first, *others = sentences
    tokeniser, forms, draft = composer.chain.tokeniser, list(first.forms), first.draft
    is_english = tokeniser is TEXT and composer.sample.is_english
    for sentence, english_link in zip(others, composer.rng.sample(_ENGLISH_LINKS, len(others)), strict=True):
        link, (opening, *rest) = [], sentence.forms
        if tokeniser is TEXT and forms[-1][-1].isalnum():
            link.append("。" if is_unspaced(forms[-1][-1]) else ".")
        if is_english:
            link += TEXT.forms(english_link)
            opening = _in_mid_sentence(opening)
        opening = opening.removeprefix(" ")
        forms += [*link, opening if tokeniser is TEXT and is_unspaced(opening) else " " + opening, *rest]
        draft = joined(draft, tuple(map(tokeniser.key, link)), sentence.draft)
    return Sentence(forms, 1 if others else first.order, draft)


def _in_mid_sentence(form: str) -> str:
    """Any other English word may be a name."""
    key = TEXT.key(form)
    return form.lower() if is_function_word(key) and key.partition("'")[0] != "i" and not form.isupper() else form


def _fits(composer: Composer, text: Sentence) -> bool:
    options = composer.options
    is_within_limits = (options.min_words or 1) <= word_count(text.forms) <= (options.max_words or inf)
    return is_within_limits and not text.draft.quotes_too_much()
