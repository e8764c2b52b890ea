"""What must never be stored or said: parts of a message, and commands for bots."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

MAX_LENGTH = 4000
"""Characters in the longest message that Discord allows."""

COMMON_PREFIXES = tuple("!?$./+-%&=;>~")
MAX_PASSES = 12  # Only a text that was built to waste time needs more.


class Rule(NamedTuple):
    """A pattern to replace, and what `bulk.cleaning` looks for to find the texts that it may change.

    Every such text has one of the `needles`, in lower case and with `^` for its start, or one of the `shapes`, in which
    `a` stands for a letter, a digit, `_` or `-`.
    """

    pattern: re.Pattern[str]
    replacement: str | Callable[[re.Match[str]], str]
    needles: tuple[str, ...] = ()
    shapes: tuple[str, ...] = ()

    def apply(self, text: str) -> str:
        return self.pattern.sub(self.replacement, text)


_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*[a-zA-Z]"  # A terminal's colour code.
    r"|[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff]"
)
_LINE_MARKER = Rule(
    re.compile(r"^[^\S\n]*(?:(?:>>>|>|#{1,3}|-#) +)+", re.MULTILINE), "", needles=("^>", "^#", "^-#", "^ ")
)
_SLASH_MENTION = Rule(re.compile(r"<(/[\w -]+):\d+>"), r"\1", needles=("</",))

_SPAN = Rule(
    re.compile(
        r"""
          ```.*?(?:```|$)                                    # A code block
        | \|\|(?:.+?\|\|)?                                   # A spoiler, or bars that could start one
        | \[[^\[\]]*\]\(<?\w+://[^)]*\)                      # A masked link
        | -----BEGIN\ .*?(?:-----END\ [A-Z ]+-----|$)        # A key or a certificate
        """,
        re.VERBOSE,
    ),
    " ",
    needles=("```", "||", "](", "--begin"),
)
_LABELLED_SECRET = Rule(
    re.compile(r"(?ai:pass(?:word|wd|phrase|code)|token|secret|api[_-]?key)(?: *[:=] *\S+| +(?ai:is) +\S*\d\S*)"),
    " ",
    needles=("pass", "token", "secret", "api"),
)

_ADDRESS_PATTERN = re.compile(
    r"""
      <?(?<![a-z])[a-z]+://(?:[!-~]*[/=_.-][^ -~]+)*[!-~]*    # A link
    | <?@?(?<![\w.+%-])[\w.+%-]+@[\w-]+(?:\.[\w-]+)+>?        # An e-mail address, or a fediverse handle
    | (?<![\w.-])\.*(?:                                       # A link or an invite without its scheme
        www\.[\w-] | (?:[\w-]+\.)+(?:[a-z]{2,}/\w | (?:com|org|net|edu|gov|io|gg)\b)
      )[!-~]*
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_MARKDOWN = "\\*_~`"
_WITHOUT_MARKDOWN = str.maketrans("", "", _MARKDOWN)
_ASCII_RUN = re.compile(r"[!-~]+")


def _without_addresses(chunk: re.Match[str]) -> str:
    kept = _ADDRESS_PATTERN.sub("", chunk[0])
    if set(_MARKDOWN).isdisjoint(kept):
        return kept
    return _ASCII_RUN.sub(lambda run: "" if _is_disguised_address(run[0]) else run[0], kept)


def _is_disguised_address(text: str) -> bool:
    r"""Discord shows `discord\.gg` and `discord**.**gg` without their marks."""
    return _ADDRESS_PATTERN.search(text.translate(_WITHOUT_MARKDOWN)) is not None


_ADDRESS = Rule(
    re.compile(r"(?<!\S)[^\s./]*+[./]\S+"),  # A chunk with a dot or a slash before its end.
    _without_addresses,
    needles=("://", *_MARKDOWN),
    shapes=("a.a",),
)

_KEY_LIKE = re.compile(
    r"(?<![a-zA-Z\d])(?:"
    r"(?:(?:sk|pk|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm)[-_]|AKIA|AIza|eyJ)[\w-]{16}"  # A well-known make,
    r"|(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z\d]{20}"  # any long jumble,
    r")|[\w-]{23}\.[\w-]{6,7}\.[\w-]{27}"  # or a bot token.
)


def _unless_key(run: re.Match[str]) -> str:
    is_emoji = run[0].startswith("<")
    return "" if not is_emoji and _KEY_LIKE.search(run[0]) else run[0]


_KEY = Rule(re.compile(r"<a?:\w+:\d+>|(?<![\w.+/=-])[\w.+/=-]{20,}", re.ASCII), _unless_key, shapes=("a" * 19,))

LAYOUT = _LINE_MARKER, _SLASH_MENTION
"""The rules that lose none of what was said."""
CUTS = _SPAN, _LABELLED_SECRET, _ADDRESS, _KEY


def clean(text: str, passes: int = MAX_PASSES) -> tuple[str, bool]:
    """The text to store, on one line, and whether anything but spacing and layout was taken out."""
    text, was_cut = _INVISIBLE.sub("", text), False
    for _ in range(passes):  # Closing a gap can bring the two halves of something else together.
        for rule in LAYOUT:
            text = rule.apply(text)
        text = " ".join(text.split())
        for rule in CUTS:
            if (shorter := rule.apply(text)) != text:
                text, was_cut = shorter, True
                break
        else:
            return text, was_cut
    return "", True


def command_test(prefix: str = "!", other_prefixes: Iterable[str] = COMMON_PREFIXES) -> Callable[[str], object]:
    """A test by which "?rank", ";;play", "t!profile" and "!8ball" are commands, and "/etc/fstab" and "$5" are not."""
    others = "|".join(re.escape(other) for other in other_prefixes if other) or "(?!)"
    return re.compile(
        rf"{re.escape(prefix)}(?i:markov|chain)\b"
        rf"|(?:(?:{others})|!!|;;|[a-zA-Z]{{1,2}}!)(?:[^\W\d_][\w-]+|8ball)(?:\s|$)"
    ).match
