"""Arabic and Hebrew for a Pillow that cannot lay them out itself, as on a system without the FriBiDi library."""

import unicodedata

import regex

from wordchain.pictures.fonts import characters

_LEFT_TO_RIGHT = regex.compile(r"[\p{bc=L}\p{N}](?:[^\p{bc=R}\p{bc=AL}]*[\p{bc=L}\p{N}])?\p{M}*|\X")


def _presentation_forms() -> dict[tuple[str, str], str]:
    """Each Arabic letter's shapes, by the letter and a position such as "<initial>"."""
    forms = {}
    for form in map(chr, (*range(0xFB50, 0xFC00), *range(0xFE80, 0xFEF5))):
        match unicodedata.decomposition(form).split():
            case [position, letter]:
                forms[chr(int(letter, 16)), position] = form
    return forms


_FORMS = _presentation_forms()
_POSITIONS = {(False, True): "<initial>", (True, True): "<medial>", (True, False): "<final>"}


def reads_leftwards(text: str) -> bool:
    return regex.match(r"\P{bc=L}*?[\p{bc=R}\p{bc=AL}]", text) is not None


def as_drawn(text: str) -> str:
    """Text that reads leftwards, with its letters joined up and in the order they stand from the left."""
    letters = ["", *characters(text), ""]
    joined = "".join(map(_shape, letters, letters[1:], letters[2:]))
    return "".join(reversed(_LEFT_TO_RIGHT.findall(joined)))


def _shape(before: str, letter: str, after: str) -> str:
    position = _POSITIONS.get((_join(before, letter), _join(letter, after)), "")
    return _FORMS.get((letter[0], position), letter[0]) + letter[1:]


def _join(first: str, second: str) -> bool:
    return (first[:1], "<initial>") in _FORMS and (second[:1], "<final>") in _FORMS
