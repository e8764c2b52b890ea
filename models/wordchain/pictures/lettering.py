"""Draws a line of text in whatever fonts it needs."""

import math
import unicodedata

import regex
from PIL import Image, ImageDraw
from PIL.ImageFont import FreeTypeFont, Layout

from wordchain.pictures import fonts
from wordchain.pictures.shapes import BASELINE

_HEIGHT = 1.6  # Of a line's image, as a share of the type's size.


def draw(text: str, size: float, colour: str) -> Image.Image:
    """The text on a clear ground, centred from top to bottom."""
    runs = fonts.runs(text)
    pieces: list[Image.Image] = []
    for font, run in reversed(runs) if reads_leftwards(text) else runs:
        if font:
            pieces.append(_run(run, font, size, colour))
        else:
            pieces += [_code_point(character, size, colour) for character in fonts.characters(run)]
    line = Image.new("RGBA", (sum(piece.width for piece in pieces), round(size * _HEIGHT)))
    left = 0
    for piece in pieces:
        line.paste(piece, (left, (line.height - piece.height) // 2))
        left += piece.width
    return line


def _run(text: str, font: FreeTypeFont, size: float, colour: str) -> Image.Image:
    if font.layout_engine == Layout.BASIC and reads_leftwards(text):
        text = as_drawn(text)
    left, _, right, _ = font.getbbox(text)
    image = Image.new("RGBA", (max(math.ceil(right - left), 1), round(font.size * _HEIGHT)), colour + "00")
    origin = -left, font.size * (_HEIGHT / 2 + BASELINE)
    ImageDraw.Draw(image).text(origin, text, colour, font, anchor="ls", embedded_color=True)
    return image.resize((math.ceil(image.width * size / font.size), round(size * _HEIGHT)), Image.Resampling.LANCZOS)


def _code_point(character: str, size: float, colour: str) -> Image.Image:
    """A square with the character's number, so that different characters still look different."""
    side, digits = round(size), f"{ord(character[0]):04X}"
    square = Image.new("RGBA", (side, side))
    for row, half in enumerate((digits[:-2], digits[-2:])):
        line = draw(half, size * 0.42, colour)
        square.alpha_composite(line, ((side - line.width) // 2, round(side * (0.29 + 0.42 * row) - line.height / 2)))
    ImageDraw.Draw(square).rectangle((1, 0, side - 2, side - 1), outline=colour)
    return square


# Arabic and Hebrew, for a Pillow that cannot lay them out itself, as on a system without the FriBiDi library.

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
    letters = ["", *fonts.characters(text), ""]
    joined = "".join(map(_shape, letters, letters[1:], letters[2:]))
    return "".join(reversed(_LEFT_TO_RIGHT.findall(joined)))


def _shape(before: str, letter: str, after: str) -> str:
    position = _POSITIONS.get((_join(before, letter), _join(letter, after)), "")
    return _FORMS.get((letter[0], position), letter[0]) + letter[1:]


def _join(first: str, second: str) -> bool:
    return (first[:1], "<initial>") in _FORMS and (second[:1], "<final>") in _FORMS
