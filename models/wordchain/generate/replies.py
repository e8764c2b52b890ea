"""Replies: which of the prompt's words to use, and whether in one sentence or two."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import NamedTuple

from wordchain.chain import Chain, triples
from wordchain.generate.composer import Composer, Sentence, at_any_order, member_of
from wordchain.generate.drafts import Draft, is_mention
from wordchain.generate.goals import Goal
from wordchain.generate.joining import several_sentences
from wordchain.generate.novelty import LONGEST_RUN
from wordchain.generate.options import Options
from wordchain.generate.prompts import (
    LONGEST_LIST,
    Prompt,
    Term,
    by_interest,
    is_filler,
    is_unspaced,
    merged,
    read_prompt,
    without_connectives,
)
from wordchain.generate.spelling import near_miss
from wordchain.generate.walk import draft_of_walk, forms_of, plain_walk, text_of
from wordchain.generate.word_classes import is_question
from wordchain.text.tokens import TEXT, Phrase, is_word, positions

DEFAULTS = Options()

_TELLING = 3  # The words of a sentence that are worth building on.

# Scores are log-odds that a sentence reads well.
_READS_WELL = 1.1  # No less telling word is tried after a sentence this good.
_DERAILS = 1.1  # Below this, two sentences are tried in place of one.
_LESS_TELLING_COST = 0.8
_TOPIC_BONUS = 0.6  # For each further telling word.
_ECHO_COST = 4.0
_QUESTION_COST = 3.0
_HINT_BONUS = 0.4

_HINTS = {"you": {"i", "i'm", "im", "my"}, "your": {"my"}, "i": {"you", "your"}, "why": {"because", "since"}}
"""English words that suit an answer to a prompt with a given word in it."""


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
    order: int = 2  # Every run of this many tokens and one more was really seen.
    sources: list[Source] = field(default_factory=list)
    corrected: dict[str, str] = field(default_factory=dict)  # Unknown words, each with the known one that stood in.

    def __bool__(self) -> bool:
        return self.text is not None

    def __str__(self) -> str:
        return self.text or ""


def reply(chain: Chain, text: str, rng: Random, options: Options = DEFAULTS) -> Reply:
    """A new sentence with the words of a list in it, or on the subject of a sentence."""
    prompt, corrected = read_seeds(chain, text, options)
    composer = Composer(chain, prompt, options, rng)
    sentence = _compose(composer, prompt) if composer.sample.sentences else None
    return report(chain, prompt, corrected, [sentence] if sentence else [], options)


def raw_reply(chain: Chain, text: str, rng: Random, *, order: int = 2) -> Reply:
    """One unfiltered walk, through the phrase if the chain knows it or else through its most telling word."""
    prompt = read_prompt(chain, text)
    if prompt.phrase and chain.knows(prompt.phrase):
        seed = prompt.phrase
    else:
        seed = by_interest(chain, prompt.known)[0].keys if prompt.known else ()
    walk = plain_walk(chain, seed, order, rng)
    return report(chain, prompt, {}, [Sentence(forms_of(walk), order, draft_of_walk(walk))] if walk else [], DEFAULTS)


def read_seeds(chain: Chain, text: str, options: Options) -> tuple[Prompt, dict[str, str]]:
    """The prompt, without members who may not be named and with near misses mended, and what was mended."""
    prompt = read_prompt(chain, text)
    known = [it for it in prompt.known if not is_mention(it.keys[0]) or options.may_mention(member_of(it.keys[0]))]
    corrected = {}
    if chain.tokeniser is TEXT and prompt.is_list:
        for term in prompt.unknown:
            if len(term.keys) == 1 and (word := near_miss(chain, term.keys[0])):
                corrected[term.typed] = word
                known.append(Term(word, (word,)))
    unknown = [term for term in prompt.unknown if term.typed not in corrected]
    return replace(prompt, known=list({term.keys: term for term in known}.values()), unknown=unknown), corrected


def report(chain: Chain, prompt: Prompt, corrected: dict[str, str], lines: list[Sentence], options: Options) -> Reply:
    """The sentences, one to a line."""
    unknown = [term.typed for term in prompt.unknown]
    if not lines:
        return Reply(None, unknown=unknown, order=options.order)
    keys = tuple(chain.tokeniser.key(form) for line in lines for form in line.forms)
    messages = dict.fromkeys(message for line in lines for message in line.draft.messages)
    if options.recent:
        options.recent.add(keys, messages)
    return Reply(
        text="\n".join(text_of(line.forms) for line in lines),
        used=[term.typed for term in prompt.known if positions(term.keys, keys)],
        unknown=unknown,
        order=min(line.order for line in lines),
        sources=[Source(it.store.path, it.seq, it.message.id, it.message.thread) for it in messages],
        corrected={typed: word for typed, word in corrected.items() if word in keys},
    )


def _compose(composer: Composer, prompt: Prompt) -> Sentence | None:
    """A seed that no new sentence can hold is said beside one."""
    chain, options = composer.chain, composer.options
    is_to_answer = options.is_conversation or prompt.is_question
    is_phrase = not is_to_answer and 1 < len(prompt.phrase) <= LONGEST_RUN and chain.knows(prompt.phrase)
    is_list = prompt.is_list and not is_to_answer
    seeds = [term.keys for term in without_connectives(prompt.known)[:LONGEST_LIST]]

    def make(goal: Goal) -> Sentence | None:
        if is_phrase and (sentence := composer.around([prompt.phrase], goal)):
            return sentence
        if is_list or not seeds:
            return _with_all(composer, merged(chain, seeds, prompt.phrase), goal)
        return _on_the_subject(composer, prompt, goal)

    goal = composer.goal(composer.usual_length())
    return at_any_order(goal, make) or several_sentences(composer, [[], *([seed] for seed in seeds if is_list)], goal)


def _with_all(composer: Composer, seeds: list[Phrase], goal: Goal) -> Sentence | None:
    """One sentence with all the seeds or, where that would derail, two."""
    has_start = bool(composer.options.start)
    if not seeds and not has_start:  # There is plenty to choose from, so it can afford to be fussy about its length.
        return composer.around([], replace(goal, length_cost=1.5 * goal.length_cost))
    if len(seeds) + has_start == 1:
        return composer.around(seeds, goal)
    goal = replace(goal, length=composer.goal(3 + 2 * len(seeds)).length, length_cost=goal.length_cost / 2)
    best = composer.around(seeds, goal, rounds=4)
    for groups in _splits(seeds, has_start=has_start):
        if best and (best.score >= _DERAILS or composer.splicer.is_spent):
            break
        best = _better(best, several_sentences(composer, groups, goal))
    return best


def _splits(seeds: list[Phrase], *, has_start: bool) -> Iterator[list[list[Phrase]]]:
    """Ways to share out the seeds among sentences, the fewest sentences first. A start comes in the first."""
    opening: list[list[Phrase]] = [[]] if has_start else []
    if len(seeds) == 3 and not has_start:
        yield from ([[seed for seed in seeds if seed != alone], [alone]] for alone in reversed(seeds))
    yield opening + [[seed] for seed in seeds]


def _on_the_subject(composer: Composer, prompt: Prompt, goal: Goal) -> Sentence | None:
    """An answer that has the prompt's most telling word, and others if they fit."""
    terms = by_interest(composer.chain, prompt.known)[:_TELLING]
    telling = [term.keys for term in terms if not is_filler(term)] or [term.keys for term in terms]
    words = tuple(filter(is_word, prompt.phrase))
    echoes = set(triples(words)).difference(*map(triples, telling))
    hints = {hint for word in words for hint in _HINTS.get(word, ())}
    topic = [seed for seed in telling if len("".join(seed)) > 3 or is_unspaced(seed[0])]

    def bonus(draft: Draft) -> float:
        score = _TOPIC_BONUS * max(0, sum(bool(positions(seed, draft.keys)) for seed in topic) - 1)
        if not hints.isdisjoint(draft.keys):
            score += _HINT_BONUS
        if prompt.is_question and is_question(draft.keys):
            score -= _QUESTION_COST
        if not echoes.isdisjoint(triples(tuple(filter(is_word, draft.keys)))):
            score -= _ECHO_COST
        return score

    goal, best = replace(goal, bonus=bonus), None
    for rank, seed in enumerate(telling):
        if sentence := composer.around([seed], goal, rounds=_TELLING - rank):
            best = _better(best, sentence._replace(score=sentence.score - _LESS_TELLING_COST * rank**0.5))
        if best and (best.score >= _READS_WELL or composer.splicer.is_spent):
            break
    if len(topic) > 1 and not composer.splicer.is_spent:
        together = composer.around(topic[:2], goal, rounds=1)
        if together and together.order == goal.order:
            best = _better(best, together)
    return best


def _better(one: Sentence | None, other: Sentence | None) -> Sentence | None:
    return max(filter(None, [one, other]), key=lambda sentence: sentence.score, default=None)
