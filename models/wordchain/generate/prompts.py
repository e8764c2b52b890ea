"""Read a prompt: which of its words the chain knows, and which of those to build on."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import regex

from wordchain.chain import Chain
from wordchain.errors import InputError
from wordchain.generate.novelty import LONGEST_RUN
from wordchain.generate.word_classes import english_class_of, is_function_word, is_question, shape_of
from wordchain.message import EVENT_SEPARATOR
from wordchain.text.cleaning import MAX_LENGTH, clean
from wordchain.text.tokens import TEXT, UNSPACED, Phrase, is_word

LONGEST_LIST = 3
"""Up to this many words are a list of seeds. More are a sentence."""

_MAX_TERMS = 60
_UNSPACED = regex.compile(f"[{UNSPACED}]")


class Term(NamedTuple):
    """A word of the prompt. In a script without spaces it may be several tokens."""

    typed: str
    keys: Phrase


@dataclass(frozen=True)
class Prompt:
    phrase: Phrase  # All of it, without punctuation at its ends.
    known: list[Term]
    unknown: list[Term]
    is_question: bool

    @property
    def is_list(self) -> bool:
        return not self.is_question and len(without_connectives([*self.known, *self.unknown])) <= LONGEST_LIST


def is_unspaced(token: str) -> bool:
    """Whether it is in a script that has no spaces between words."""
    return not token.isascii() and _UNSPACED.match(token) is not None


def tokens_of(chain: Chain, text: str) -> list[tuple[str, str]]:
    """The forms and keys of what a user typed, read as learning would read it. Events are separated by spaces."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"That is {len(text):,} characters long. The limit is {MAX_LENGTH:,}.")
    tokeniser = chain.tokeniser
    if tokeniser is TEXT:
        text = clean(text)[0]
    else:
        text = EVENT_SEPARATOR.join(filter(None, text.split(EVENT_SEPARATOR if EVENT_SEPARATOR in text else None)))
    return list(zip(tokeniser.forms(text), tokeniser.keys(text), strict=True)) if text else []


def read_prompt(chain: Chain, text: str) -> Prompt:
    """Blocked words are left out altogether, so that nothing echoes them."""
    tokens = tokens_of(chain, text)
    word_positions = [at for at, (_, key) in enumerate(tokens) if is_word(key)]
    phrase = tuple(key for _, key in tokens[word_positions[0] : word_positions[-1] + 1]) if word_positions else ()
    known: dict[Phrase, Term] = {}
    unknown: dict[Phrase, Term] = {}
    for term in _terms(chain, tokens[: 4 * _MAX_TERMS]):
        if len(known) + len(unknown) < _MAX_TERMS and not chain.blocklist.blocks(term.typed):
            (known if chain.knows(term.keys) else unknown).setdefault(term.keys, term)
    echoed = [] if chain.blocklist.blocks(text) else list(unknown.values())
    asks = chain.tokeniser is TEXT and is_question(tuple(key for _, key in tokens))
    return Prompt(phrase, list(known.values()), echoed, asks)


def without_connectives(terms: list[Term]) -> list[Term]:
    """Without "a", "the" and "and", unless there is nothing else."""
    return [term for term in terms if english_class_of(term.keys[0]) not in ("a", "the", "my", "and")] or terms


def is_filler(term: Term) -> bool:
    """Whether it says nothing about a subject."""
    return is_function_word(term.keys[0]) or shape_of(term.keys[0]) in ("number", "code", "emoji")


def by_interest(chain: Chain, terms: list[Term]) -> list[Term]:
    """The terms that say most about the subject come first: the rare and the long."""

    def dullness(term: Term) -> tuple[bool, float]:
        frequency = chain.frequency(term.keys)
        if frequency == 1:
            frequency = 4  # A word seen only once is often a typo.
        return is_filler(term), frequency / min(len(term.typed), 6) ** 2

    return sorted(terms, key=dullness)


def most_telling(chain: Chain, terms: list[Term], limit: int) -> list[Term]:
    """The most interesting terms, in the order they were typed."""
    chosen = by_interest(chain, terms)[:limit]
    return [term for term in terms if term in chosen]


def merged(chain: Chain, seeds: list[Phrase], typed: Phrase) -> list[Phrase]:
    """Seeds that were typed side by side, and that the chain knows side by side, as one."""
    result = seeds[:1]
    for seed in seeds[1:]:
        both = result[-1] + seed
        if " ".join(both) in " ".join(typed) and chain.knows(both):
            result[-1] = both
        else:
            result.append(seed)
    return result


def _terms(chain: Chain, tokens: list[tuple[str, str]]) -> Iterator[Term]:
    for unspaced, group in groupby(tokens, lambda token: chain.tokeniser is TEXT and is_unspaced(token[1])):
        if not unspaced:
            yield from (Term(form.strip(), (key,)) for form, key in group if is_word(key))
            continue
        stretches: list[list[tuple[str, str]]] = []
        for token in group:
            if not stretches or token[0].startswith(" "):
                stretches.append([])
            stretches[-1].append(token)
        for stretch in stretches:
            yield from _known_stretches(chain, stretch)


def _known_stretches(chain: Chain, tokens: list[tuple[str, str]]) -> list[Term]:
    """Unspaced text has no marked words, so take its longest known stretches. Failing any, it is one term."""

    def term(start: int, end: int) -> Term:
        forms, keys = zip(*tokens[start:end], strict=True)
        return Term("".join(forms).strip(), keys)

    terms, start = [], 0
    while start < len(tokens):
        end = start + 1
        while end < min(len(tokens), start + LONGEST_RUN // 2) and chain.knows(term(start, end + 1).keys):
            end += 1
        if len((found := term(start, end)).typed) > 1:
            terms.append(found)
        start = end
    return terms or [term(0, len(tokens))]
