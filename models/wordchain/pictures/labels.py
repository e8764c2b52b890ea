"""How states and probabilities are written."""

from typing import NamedTuple

import regex

from wordchain.analysis.surroundings import END_STATE, START_STATE
from wordchain.pictures import fonts
from wordchain.pictures.shapes import BACKGROUND, END_FILL, FOCUS, START_FILL, STATE, TEXT, Box, Shape, Text
from wordchain.text.tokens import Phrase

_SIZE = 32
_LINE_HEIGHT = 38
_WIDEST_LINE = 300
_LONGEST_LINE = 40  # In characters, which bounds the work of measuring.

_READABLE = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r"<a?(:\w+:)\d+>", r"\1"),
        (r"<@!?\d+>", "@member"),
        (r"<@&\d+>", "@role"),
        (r"<#\d+>", "#channel"),
        (r"<t:-?\d+(?::\w)?>", "(time)"),
        (r"(\p{M}{3})\p{M}+", r"\1"),  # A tower of accents would leave its box.
        (r"^ | $", "␣"),
    )
]
_UNSEEN = regex.compile(
    r"[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}\p{Noncharacter_Code_Point}]|^\p{Default_Ignorable_Code_Point}"
)


class Label(NamedTuple):
    """A state's name in a box. The start and the end are bright pills, which no word can be."""

    lines: list[str]
    fill: str
    pill: bool = False

    @property
    def width(self) -> float:
        return max(self.height, 32 + max(fonts.width(line, _SIZE) for line in self.lines))

    @property
    def height(self) -> float:
        return 16 + _LINE_HEIGHT * len(self.lines)

    def shapes(self, x: float, y: float, width: float, turned: bool = False) -> list[Shape]:
        """The label around a centre, stretched to a width."""
        size = (self.height, width) if turned else (width, self.height)
        shapes: list[Shape] = [Box(x, y, *size, self.height / 2 if self.pill else 8, self.fill)]
        for number, line in enumerate(self.lines):
            shift = (number - (len(self.lines) - 1) / 2) * _LINE_HEIGHT
            centre = (x + shift, y) if turned else (x, y + shift)
            shapes.append(Text(*centre, line, _SIZE, BACKGROUND if self.pill else TEXT, turned))
        return shapes


def label(state: Phrase, focused: bool = False) -> Label:
    if state == START_STATE:
        return Label(["▶ start"], START_FILL, pill=True)
    if state == END_STATE:
        return Label(["■ end"], END_FILL, pill=True)
    words = [_shorten(readable(token)) for token in state if token]
    together = " ".join(words)
    return Label([together] if _fits(together) else words, FOCUS if focused else STATE)


def readable(token: str) -> str:
    """Discord's markup as it would look, and invisible characters as escapes."""
    for pattern, replacement in _READABLE:
        token = pattern.sub(replacement, token)
    return _UNSEEN.sub(lambda match: ascii(match[0])[1:-1], token)


def percentage(probability: float) -> str:
    """Rounded, but never to impossible or certain."""
    if 0 < probability < 0.01:
        return "<1%"
    return ">99%" if 0.99 < probability < 1 else f"{probability:.0%}"


def _fits(line: str) -> bool:
    return len(line) <= _LONGEST_LINE and fonts.width(line, _SIZE) <= _WIDEST_LINE


def _shorten(word: str) -> str:
    """Cut from the middle, since long words and paths often differ only at one end."""
    characters = fonts.characters(word)
    kept = min(len(characters), _LONGEST_LINE) // 2
    while not _fits(word):
        word = "".join([*characters[:kept], "…", *characters[len(characters) - kept :]])
        kept -= 1
    return word
