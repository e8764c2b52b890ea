"""Finds a font for each character: the bundled one if it will do, or else one of the system's."""

import os
import unicodedata
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

import regex
from PIL.ImageFont import FreeTypeFont

_BUNDLED = Path(__file__).parent / "font" / "DejaVuSans.ttf"
_FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "%WINDIR%/Fonts",
)

# File names in lower case, best first. Opening every installed font to see what it holds would take seconds.
_EMOJI_FONTS = ("notocoloremoji", "apple color emoji", "seguiemj")
_FALLBACK_FONTS = (
    *("notosans{script}-regular", "notosans{script}[wght]", "notosans{script}", "lohit-{script}"),
    *("notosanscjk-regular", "notosanscjk-vf", "wqy-microhei", "wqy-zenhei", "droidsansfallbackfull"),
    *("notosans-regular", "notosanssymbols2-regular", "notosansmath-regular", "symbola", "freeserif", "unifont"),
    *("pingfang", "hiragino sans gb", "applesdgothicneo", "arial unicode"),  # macOS
    *("msyh", "yugothr", "malgun", "nirmala", "leelawui", "ebrima", "seguisym"),  # Windows
)
_SIZES = (64, 109)  # Text is drawn at one size and scaled, since bitmap emoji come in few. Noto's only in 109.
_EMOJI = regex.compile(r"[\p{Emoji_Presentation}\ufe0f]")
_NO_CHARACTER = "\U0010ffff"


def characters(text: str) -> list[str]:
    """What a reader sees as characters: a letter with its marks, or one emoji."""
    return regex.findall(r"\X", text)


def runs(text: str) -> list[tuple[FreeTypeFont | None, str]]:
    """The text in stretches of one font each. The font is None where there is none."""
    return [(font, "".join(run)) for font, run in groupby(characters(text), _font_for)]


def width(text: str, size: float) -> float:
    """A character without a font is taken to be square."""
    return size * sum(font.getlength(run) / font.size if font else len(characters(run)) for font, run in runs(text))


@lru_cache(maxsize=4096)
def _font_for(character: str) -> FreeTypeFont | None:
    base = character[0]
    script = unicodedata.name(base, "").partition(" ")[0].lower()
    emoji = _installed(_EMOJI_FONTS, script) if _EMOJI.search(character) else []
    for path in (*emoji, _BUNDLED, *_installed(_FALLBACK_FONTS, script)):
        if (font := _open(path)) and _glyph(font, base) != _glyph(font, _NO_CHARACTER):
            return font
    return None


def _glyph(font: FreeTypeFont, character: str) -> tuple[object, ...]:
    """Enough to tell a real glyph from the font's sign for a missing one."""
    return font.getlength(character), font.getbbox(character)


def _installed(names: tuple[str, ...], script: str) -> list[Path]:
    return [path for name in names if (path := _system_fonts().get(name.format(script=script)))]


@cache
def _system_fonts() -> dict[str, Path]:
    folders = (os.path.expandvars(os.path.expanduser(folder)) for folder in _FOLDERS)  # noqa: PTH111
    paths = (Path(parent, name) for folder in folders for parent, _, names in os.walk(folder) for name in names)
    return {path.stem.lower(): path for path in paths if path.suffix.lower() in (".ttf", ".ttc", ".otf")}


@cache
def _open(path: Path) -> FreeTypeFont | None:
    for size in _SIZES:
        try:
            return FreeTypeFont(path, size)
        except OSError:
            continue
    return None
