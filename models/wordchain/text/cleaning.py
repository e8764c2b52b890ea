"""Take out of a message whatever must never be stored or said."""

import re
from collections.abc import Iterable, Sequence

from wordchain.bulk.prefilter import Prefilter

MAX_LENGTH = 4000
"""Characters in the longest message that Discord allows."""

_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*[a-zA-Z]"  # A terminal's colour code.
    r"|[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff]"
)
_LINE_MARKER = re.compile(r"^[^\S\n]*(?:(?:>>>|>|#{1,3}|-#) +)+", re.MULTILINE)
_SLASH_MENTION = re.compile(r"<(/[\w -]+):\d+>")
_SPAN = re.compile(
    r"""
      ```.*?(?:```|$)                                    # A code block
    | \|\|(?:.+?\|\|)?                                   # A spoiler, or bars that could start one
    | \[[^\[\]]*\]\(<?\w+://[^)]*\)                      # A masked link
    | -----BEGIN\ .*?(?:-----END\ [A-Z ]+-----|$)        # A key or a certificate
    """,
    re.VERBOSE,
)
_LABELLED_SECRET = re.compile(
    r"(?:pass(?:word|wd|phrase|code)|token|secret|api[_-]?key)(?: ?[:=] ?\S+| is \S*\d\S*)", re.IGNORECASE
)
_ADDRESS = re.compile(
    r"""
      <?(?<![a-z])[a-z]+://(?:[!-~]*[/=_.-][^ -~]+)*[!-~]*    # A link
    | <?(?<![\w.+%-])[\w.+%-]+@[\w-]+(?:\.[\w-]+)+>?          # An e-mail address
    | (?<![\w.-])\.*(?:                                       # A link or an invite without its scheme
        www\.[\w-] | (?:[\w-]+\.)+(?:[a-z]{2,}/\w | (?:com|org|net|edu|gov|io|gg)\b)
      )[!-~]*
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_LONG = 20  # Characters in the shortest thing that could be a key.
_LONG_RUN = re.compile(rf"<a?:\w+:\d+>|[\w.+/=-]{{{_LONG},}}", re.ASCII)
_KEY_LIKE = re.compile(
    r"(?<![a-zA-Z\d])(?:"
    r"(?:(?:sk|pk|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm)[-_]|AKIA|AIza|eyJ)[\w-]{16}"  # A well-known make,
    r"|(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z\d]{20}"  # any long jumble,
    r")|[\w-]{23}\.[\w-]{6,7}\.[\w-]{27}"  # or a bot token.
)

# A text's shape has "a" for each character of a word, and "`" for each that calls for a closer look.
_SHAPE = re.sub(rb"[^ -~]|[|]", b"`", re.sub(rb"[\w-]", b"a", bytes(range(256))))
_SUSPECT_SHAPES = [b"`", b".a", b"a" * _LONG]
_SUSPECT_TEXTS = [b"pass", b"token", b"secret", b"api", b"--begin", b"//", b"</", b"^>", b"^#", b"^-", b"^ "]
_SUSPECT_TEXTS += [b"to?en", b"ap?"]  # The Kelvin sign is a K too, and İ an I.
_SPARE_SPACES = [b"  ", b" ^"]
_MANY = 100  # Texts that are worth a sieve.


def clean_all(texts: Sequence[str]) -> tuple[list[str], list[bool]]:
    """What `clean` says of each text. Most chat needs no cleaning, and is passed over in bulk."""
    kept, cuts = list(texts), [False] * len(texts)
    suspects: Iterable[int] = range(len(texts))
    if len(texts) >= _MANY:
        prefilter = Prefilter(texts)
        for at in prefilter.holding(_SPARE_SPACES):
            kept[at] = " ".join(texts[at].split())
        unprintable = {at for at in prefilter.beyond_ascii if not texts[at].isprintable()}
        suspects = unprintable | prefilter.holding(_SUSPECT_TEXTS) | prefilter.holding(_SUSPECT_SHAPES, _SHAPE)
    for at in suspects:
        kept[at], cuts[at] = clean(texts[at])
    return kept, cuts


def clean(text: str) -> tuple[str, bool]:
    """The text to store, on one line, and whether anything but spacing and layout was taken out."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    if ">" in text or "#" in text:
        text = _SLASH_MENTION.sub(r"\1", _LINE_MARKER.sub("", text))
    chunks = text.split()
    text = " ".join(chunks)
    kept = _without_spans(text)
    if kept == text:
        kept = " ".join([_public_part(c) if "." in c or "/" in c or len(c) >= _LONG else c for c in chunks])
    # Closing a gap can bring the two halves of something else together.
    return (text, False) if kept == text else (clean(kept)[0], True)


def _has_label(text: str) -> bool:
    lower = text.lower()
    return "pass" in lower or "token" in lower or "secret" in lower or "api" in lower


def _without_spans(text: str) -> str:
    if "```" in text or "||" in text or "](" in text or "--BEGIN" in text:
        text = _SPAN.sub(" ", text)
    return _LABELLED_SECRET.sub(" ", text) if _has_label(text) else text


def _public_part(chunk: str) -> str:
    if "." in chunk.rstrip(".") or "//" in chunk:
        chunk = _ADDRESS.sub("", chunk)
    if len(chunk) < _LONG:
        return chunk
    return _LONG_RUN.sub(lambda run: "" if run[0][0] != "<" and _KEY_LIKE.search(run[0]) else run[0], chunk)
