"""Cuts hard-wrapped paragraphs into sentences."""

import re
from collections.abc import Iterable, Iterator

LONGEST = 4_000
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_STOP = re.compile(
    r"""
      (?<![.!?…]) (?P<mark>[.!?…؟۔।]++) ["'”’»“)\]_*]*+ (?=\ [^\w\ ]{0,4}(?P<next>.))
    | [。！？｡]++ ["”’」』）》]*+ (?![とっ，、])
    """,
    re.VERBOSE,
)
_ABBREVIATION = re.compile(
    r"""
    (?<![\w.]) (?<!\w['’])
    (?: Mrs? | Ms | Mx | Messrs | Mme | Mlle | Dr | Prof | Rev | Hon | Sra? | Jr | St | Mt | Capt | Col | Gen | Lt | Sgt
      | Gov | Sen | vs | cf | viz | (?:[^\W\d]\.)+[^\W\d] | (?!I)[A-ZА-Я]
    )\Z
    """,
    re.VERBOSE,
)
_BEFORE_NUMBER = re.compile(r"\b(?:nos?|vol|fig|ch|pp?|art|ca?|approx|jan|feb|apr|aug|sept?|oct|nov|dec)\Z", re.I)
_LIST_NUMBER = re.compile(r" ?(?:\d{1,3}|[IVXL]{1,6})")


def sentences(blocks: Iterable[list[str]]) -> Iterator[list[str]]:
    """The sentences in blocks of lines. A blank line always ends one."""
    paragraph = ""
    for lines in blocks:
        found: list[str] = []
        for line in lines:
            if line := " ".join(line.split()):
                unspaced = not paragraph or (_UNSPACED.match(paragraph[-1]) and _UNSPACED.match(line))
                paragraph += line if unspaced else " " + line
            elif paragraph:
                found += _split(paragraph)
                paragraph = ""
        if len(paragraph) > LONGEST:
            *finished, paragraph = _split(paragraph)
            found += finished
        yield found
    yield list(_split(paragraph))


def _split(paragraph: str) -> Iterator[str]:
    start = 0
    for stop in _STOP.finditer(paragraph):
        if _ends_sentence(paragraph, start, stop):
            yield from _shortened(paragraph[start : stop.end()].strip())
            start = stop.end()
    yield from _shortened(paragraph[start:].strip())


def _ends_sentence(paragraph: str, start: int, stop: re.Match[str]) -> bool:
    if stop["mark"] is None:
        return True
    if stop["next"].islower():
        return False
    if stop[0] != ".":
        return True
    last_word = (paragraph, max(start, stop.start() - 12), stop.start())
    return not (
        _ABBREVIATION.search(*last_word)
        or (stop["next"].isdigit() and _BEFORE_NUMBER.search(*last_word))
        or _LIST_NUMBER.fullmatch(paragraph, start, stop.start())
    )


def _shortened(sentence: str) -> Iterator[str]:
    """Break an over-long sentence after a clause, failing that after a word, failing that anywhere."""
    start = 0
    while len(sentence) - start > LONGEST:
        window = (start + LONGEST // 2, start + LONGEST)
        clause = max(sentence.rfind(mark, *window) for mark in (". ", "; ", ", ", "；", "，", "、"))
        end = clause + 1 or sentence.rfind(" ", start + 1, window[1]) + 1 or window[1]
        yield sentence[start:end].strip()
        start = end
    if rest := sentence[start:].strip():
        yield rest
