"""Several short sentences in a row, for seeds that no one sentence can hold."""

from collections.abc import Sequence
from itertools import combinations, cycle, pairwise
from math import inf

from wordchain.chain import triples
from wordchain.generate.composer import Composer, Sentence, at_any_order, word_count
from wordchain.generate.drafts import joined
from wordchain.generate.goals import Goal
from wordchain.generate.prompts import is_unspaced
from wordchain.generate.walk import anchor, draft_of_walk, forms_of
from wordchain.generate.word_classes import BREAKS, ENGLISH_WORDS, is_question, shape_of
from wordchain.text.tokens import TEXT, Phrase

_SHORT = 6  # Words in each sentence.
_MOST_TRIED = 40  # Rows, for each sentence.
_NEEDS_NO_RIVAL = 1.8  # The score of a part that a splice is unlikely to beat.
_BARE_SEED_SCORE = -0.5
_ENGLISH_LINKS = ["Anyway,", "Btw,"]  # They excuse a change of subject, which "Also" and "Meanwhile" do not.
_RUN_ON_COST, _UNLINKED_RUN_ON_COST = 0.2, 3.0  # One sentence is the funnier, and the less likely to jar.
_REPETITION_COST = 2.0  # Seeds of one message draw on the same words.


def several_sentences(composer: Composer, groups: list[list[Phrase]], goal: Goal) -> Sentence | None:
    """A sentence for each group of seeds. With a start, the first group is the one that opens the reply.

    A fragment that passes on its own may not beside another. So each group in turn, from the one with the poorest
    choices, tries them all in every place among the other groups' best.
    """
    choices = [_choices(composer, group, len(groups), opens=number == 0) for number, group in enumerate(groups)]
    if not all(choices):
        return None
    row = [some[0] for some in choices]
    best: Sentence | None = None
    for number, some in sorted(enumerate(choices), key=lambda it: it[1][0].score):
        others = [sentence for sentence in row if sentence not in some]
        places = [number] if composer.options.start else range(len(groups))
        rows = [[*others[:at], sentence, *others[at:]] for sentence in some for at in places]
        fitting = [(text, it) for it in rows if _fits(composer, text := _in_a_row(composer, it))][:_MOST_TRIED]
        ranked = composer.ranked([text for text, _ in fitting], goal)
        better = [text for text in ranked if not best or text.score > best.score]
        if found := next(filter(composer.may_say, better), None):
            best, row = found, next(it for text, it in fitting if text.draft is found.draft)
    cost = _RUN_ON_COST if composer.sample.is_english else _UNLINKED_RUN_ON_COST
    return best and best._replace(score=best.score - cost)


def _choices(composer: Composer, seeds: list[Phrase], sentences: int, *, opens: bool) -> list[Sentence]:
    """Parts of messages. Where those are few or poor, also a splice, and the seed on its own."""
    goal = composer.goal(_SHORT + (len(seeds) > 1), sentences=sentences)
    choices = composer.excerpts(seeds[0], goal) if len(seeds) == 1 else []
    best_score = choices[0].score if choices else -inf
    if best_score >= _NEEDS_NO_RIVAL:
        return choices
    if splice := at_any_order(goal, lambda it: composer.around(seeds, it, opens=opens, rounds=2)):
        choices.append(splice)
    if len(seeds) == 1 and best_score < 0 and (walk := anchor(composer.chain, seeds[0], composer.rng)):
        choices.append(Sentence(forms_of(walk), 1, draft_of_walk(walk), _BARE_SEED_SCORE))
    return sorted(choices, key=lambda sentence: -sentence.score)


def _in_a_row(composer: Composer, sentences: Sequence[Sentence]) -> Sentence:
    first = sentences[0]
    tokeniser, forms, draft = composer.chain.tokeniser, list(first.forms), first.draft
    is_english = tokeniser is TEXT and composer.sample.is_english
    english_links = cycle(composer.rng.sample(_ENGLISH_LINKS, len(_ENGLISH_LINKS)))
    for before, sentence in pairwise(sentences):
        link = _missing_stop(before.draft.keys, is_english) if tokeniser is TEXT else []
        opening, *rest = sentence.forms
        if is_english:
            link += TEXT.forms(next(english_links))
            opening = _in_mid_sentence(opening)
        opening = opening.removeprefix(" ")
        forms += [*link, opening if tokeniser is TEXT and is_unspaced(opening) else " " + opening, *rest]
        draft = joined(draft, tuple(map(tokeniser.key, link)), sentence.draft)
    return Sentence(forms, 1 if len(sentences) > 1 else first.order, draft, -_repetition_cost(sentences))


def _repetition_cost(sentences: Sequence[Sentence]) -> float:
    runs = [set(triples(sentence.draft.keys)) for sentence in sentences]
    return _REPETITION_COST * sum(len(some & others) for some, others in combinations(runs, 2))


def _missing_stop(keys: Phrase, is_english: bool) -> list[str]:
    if shape_of(keys[-1]) in BREAKS:
        return []
    if any(map(is_unspaced, keys[-2:])):
        return ["。"]
    return ["?" if is_english and is_question(keys) else "."]


def _in_mid_sentence(form: str) -> str:
    """A word that is not a common one may be a name."""
    key = TEXT.key(form)
    return form.lower() if key in ENGLISH_WORDS and key.partition("'")[0] != "i" and not form.isupper() else form


def _fits(composer: Composer, text: Sentence) -> bool:
    options = composer.options
    is_within_limits = (options.min_words or 1) <= word_count(text.forms) <= (options.max_words or inf)
    return is_within_limits and not text.draft.quotes_too_much()
