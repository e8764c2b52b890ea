"""Take out of a message whatever must never be stored or said."""

import re
import string

from wordchain.message import Message
from wordchain.tokens import Memo

MAX_LENGTH = 4000
"""Characters in the longest message that Discord allows."""

_INVISIBLE = re.compile(r"\x1b\[[\d;]*[a-zA-Z]|[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f]"
                        r"|[\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff]")  # fmt: skip
_LINE_MARKER = re.compile(r"^ *(?:(?:>>>|>|#{1,3}|-#) +)+", re.MULTILINE)
_SLASH_MENTION = re.compile(r"<(/[\w -]+):\d+>")
_SPAN = re.compile(
    r"""
      ```.*?(?:```|$)                                    # A code block
    | \|\|(?:.+?\|\|)?                                   # A spoiler, or bars that could start one
    | \[[^\[\]]*\]\(<?\w+://[^)]*\)                      # A masked link
    | -----BEGIN\ .*?(?:-----END\ [A-Z ]+-----|$)        # A key or a certificate
    """,
    re.VERBOSE | re.DOTALL,
)
_LABELLED_SECRET = re.compile(
    r"(?:pass(?:word|wd|phrase|code)|token|secret|api[_-]?key)(?: ?[:=] ?\S+| is \S*\d\S*)", re.IGNORECASE
)
_ADDRESS = re.compile(
    r"""
      <?(?<![a-z])[a-z]+://[!-~]*(?:(?<=[/=_-])\S+)?     # A link
    | <?(?<![\w.+%-])[\w.+%-]+@[\w-]+(?:\.[\w-]+)+>?     # An e-mail address
    | (?<![\w.-])(?:                                     # A link or an invite without its scheme
        www\.[\w-] | (?:[\w-]+\.)+(?:[a-z]{2,}/\w | (?:com|org|net|edu|gov|io|gg)\b)
      )[!-~]*
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_LONG_RUN = re.compile(r"<a?:\w+:\d+>|[\w.+/=-]{20,}", re.ASCII)
_KEY_LIKE = re.compile(
    r"(?:sk|pk|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm)[-_]\w|AKIA|AIza|eyJ"  # Well-known makes,
    r"|[\w-]{23,}\.[\w-]{6,7}\.[\w-]{27}"  # a bot token,
    r"|.*?(?<![a-zA-Z\d])(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z\d]{20}"  # or any long jumble.
)

# A text's shape has "a" for each character of a word, and "!" for each that calls for a closer look.
_SHAPE = bytes(
    ord("a") if chr(byte) in string.ascii_letters + string.digits + "_-+" else
    byte if chr(byte) in " .,:;'\"?()*&%$~^{}[]\\<" else
    ord(",") if chr(byte) == "!" else ord("!")
    for byte in range(256)
)  # fmt: skip


def clean(text: str) -> tuple[str, bool]:
    """The text to store, on one line, and whether anything but spacing and layout was taken out."""
    if _is_plain(text):
        return " ".join(text.split()) if "  " in text else text.strip(), False
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    if ">" in text or "#" in text:
        text = _SLASH_MENTION.sub(r"\1", _LINE_MARKER.sub("", text))
    text = " ".join(text.split())
    kept = _without_private_parts(text)
    # Closing a gap can bring the two halves of something else together.
    return (text, False) if kept == text else (clean(kept)[0], True)


def cleaned(message: Message) -> Message:
    text, cut = clean(message.text)
    return message if text == message.text else Message(text, *message[1:-1], cut=cut)


def _is_plain(text: str) -> bool:
    """A quick test that lets most chat skip the patterns."""
    if not text.isascii():
        return False
    shape = text.encode().translate(_SHAPE).decode()
    return not ("!" in shape or ".a" in shape or "a" * 20 in shape or "--BEGIN" in text or _labelled(text))


def _labelled(text: str) -> bool:
    lower = text.lower()
    return "pass" in lower or "token" in lower or "secret" in lower or "api" in lower


def _without_private_parts(text: str) -> str:
    text = _SPAN.sub(" ", text)
    if _labelled(text):
        text = _LABELLED_SECRET.sub(" ", text)
    return " ".join([chunk if len(chunk) < 20 and chunk.isalnum() else _public_part[chunk] for chunk in text.split()])


def _strip_chunk(chunk: str) -> str:
    if "." in chunk or "/" in chunk:
        chunk = _ADDRESS.sub("", chunk)
    return _LONG_RUN.sub(lambda run: "" if run[0][0] != "<" and _KEY_LIKE.match(run[0]) else run[0], chunk)


_public_part = Memo(_strip_chunk, 10_000)
