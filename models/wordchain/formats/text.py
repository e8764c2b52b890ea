"""Plain text, as lines, events or prose."""

import re
from collections.abc import Iterable, Iterator

from wordchain.bulk.columns import Columns
from wordchain.formats.batches import Batch, Kind, Origin, Reading
from wordchain.formats.sources import Source
from wordchain.message import EVENT_SEPARATOR

LONGEST = 4_000
"""Characters in a sentence."""

_GUTENBERG = re.compile(r"\s*\*{3} ?(START|END) OF TH(?:E|IS) PROJECT GUTENBERG", re.IGNORECASE)
_BULLET = re.compile(r"[•◦▪‣●] ?")
_DASH_BULLET = re.compile(r"[-*] ")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_STOP = re.compile(
    r"""
    [.!?…؟۔।。！？｡]  # With a set of characters first, the search skips quickly to the next of them.
    (?: (?<![。！？｡]) (?<![.!?…].) [.!?…؟۔।]*+ ["'”’»“)\]_*]*+ (?=\ [^\w\ ]{0,4}(?P<next>.))
      | (?<=[。！？｡]) [。！？｡]*+ ["”’」』）》]*+ (?![とっ，、])
    )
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
_LOWER_CASE_ABBREVIATION = re.compile(r"\b(?:mrs?|ms|dr|prof|st|etc|approx|incl|inc|ltd)\Z")
_BEFORE_NUMBER = re.compile(r"\b(?:nos?|vol|fig|ch|pp?|art|ca?|approx|jan|feb|apr|aug|sept?|oct|nov|dec)\Z", re.I)
_LIST_NUMBER = re.compile(r" ?(?:\d{1,3}|[IVXL]{1,6})")


def read_text(source: Source, reading: Reading) -> Iterator[Batch]:
    blocks = (lines for _, lines in source.line_blocks())
    texts: Iterable[Iterable[str]]
    match reading.mode:
        case "prose":
            texts = sentences(blocks)
        case "events":
            texts = (map(EVENT_SEPARATOR.join, map(str.split, lines)) for lines in blocks)
        case "lines":
            texts = (map(str.strip, lines) for lines in _without_licence(blocks))
        case "plain":
            texts = (map(str.strip, lines) for lines in blocks)
    origin = Origin(Kind.EVENTS if reading.mode == "events" else Kind.TEXT)
    return (Batch(origin, Columns.of_texts(list(filter(None, block)))) for block in texts)


def sentences(blocks: Iterable[list[str]]) -> Iterator[list[str]]:
    """The sentences in blocks of hard-wrapped lines. A blank line or a bullet always ends one."""
    paragraph, in_list = "", False
    for lines in _without_licence(blocks):
        found: list[str] = []
        for line in lines:
            line = " ".join(line.split())
            # Within a paragraph, a dash may start a line by chance.
            may_start_item = in_list or not paragraph or paragraph.endswith(":")
            bullet = _BULLET.match(line) or (_DASH_BULLET.match(line) if may_start_item else None)
            if bullet or not line:
                found += _split(paragraph)
                paragraph, in_list = (line[bullet.end() :], True) if bullet else ("", False)
            elif not paragraph or (_UNSPACED.match(paragraph[-1]) and _UNSPACED.match(line)):
                paragraph += line
            else:
                paragraph += " " + line
        if len(paragraph) > LONGEST:
            *finished, paragraph = _split(paragraph)
            found += finished
        yield found
    yield list(_split(paragraph))


def _without_licence(blocks: Iterable[list[str]]) -> Iterator[list[str]]:
    """Of a Project Gutenberg book, only the lines between its START and END marks. Any other text is left whole."""
    is_book = is_inside = False
    for number, lines in enumerate(blocks):
        if number == 0:
            is_book = any(mark and mark[1].upper() == "START" for mark in map(_GUTENBERG.match, lines))
        if not is_book:
            yield lines
            continue
        kept = []
        for line in lines:
            if mark := _GUTENBERG.match(line):
                is_inside = mark[1].upper() == "START"
            elif is_inside:
                kept.append(line)
        yield kept


def _split(paragraph: str) -> Iterator[str]:
    start = 0
    for stop in _STOP.finditer(paragraph):
        if _ends_sentence(paragraph, start, stop):
            yield from _shortened(paragraph[start : stop.end()].strip())
            start = stop.end()
    yield from _shortened(paragraph[start:].strip())


def _ends_sentence(paragraph: str, start: int, stop: re.Match[str]) -> bool:
    if stop["next"] is None:  # Chinese and Japanese stops are never anything else.
        return True
    last_word = (paragraph, max(start, stop.start() - 12), stop.start())
    if stop["next"].islower():
        # Only a writer who began this sentence without a capital would begin the next one so.
        opening = paragraph[start : start + 3].lstrip()
        is_casual = opening[:1].islower() or (opening[:2] in ("I ", "I'", "I’") and stop[0] == ".")
        if not is_casual or stop[0].strip("!?") not in ("", ".") or _LOWER_CASE_ABBREVIATION.search(*last_word):
            return False
    if stop[0] != ".":
        return True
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
