"""Ids, names and text, as the various programs spell them."""

import re
import unicodedata
from typing import Any

from wordchain.errors import Problem
from wordchain.formats import limits
from wordchain.message import Author, author_named

_SURROGATE = re.compile("[\ud800-\udfff]")
_WITH_POINT = re.compile(r"[0-9]{1,19}\.0")
_LOG_LEVEL = re.compile(r"\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|CRITICAL|FATAL)\b")
_ROUNDED = re.compile(r"[0-9](\.[0-9]+)?[eE]\+1[5-8]")


def encodable(text: str) -> str:
    """Replace the lone surrogates that JSON escapes can make."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def text(value: object) -> str:
    if isinstance(value, dict | list | bool):
        raise Problem("a message's text must be a string. Correct or remove this record.")
    return "" if value is None else encodable(str(value))


def name(value: object) -> Author | None:
    """An author or a channel: a number, a name, or an object with one of them."""
    if isinstance(value, dict):
        value = value.get("id") or value.get("name")
    if isinstance(value, dict | list | bool):
        raise Problem("an author or channel must be a number or a name. Correct or remove this record.")
    spelling = unicodedata.normalize("NFC", text(value).strip())
    return _exact(spelling) if spelling else None


def snowflake(value: object) -> int | None:
    """A positive 63-bit id. Anything else cannot be one of Discord's."""
    number = _exact(str(value).strip()) if isinstance(value, str | float) else value
    return number if type(number) is int and 0 < number < 1 << 63 else None


def keyword(value: object) -> str:
    """A type or a flag, in lower case and without spaces or punctuation."""
    spelling = unicodedata.normalize("NFKC", str(value)).removesuffix(".0")
    return "".join(filter(str.isalnum, spelling)).lower()


def title(value: object) -> str | None:
    return encodable(value) if isinstance(value, str) and value else None


def section(record: dict[str, Any], key: str) -> dict[str, Any]:
    """An object inside a record, or an empty one."""
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def are_log_levels(names: list[str]) -> bool:
    """Whether what look like the speakers of a chat are the INFO and ERROR of a program's log."""
    return sum(bool(_LOG_LEVEL.search(name)) for name in names) > len(names) / 2


def append_line(lines: list[str], line: str) -> None:
    """Add a line that continues a message, unless the message is already far too long to be learned."""
    if len(lines) < limits.CONTINUED_LINES:
        lines.append(line.strip()[: limits.CONTINUED_LINES])


def _exact(spelling: str) -> Author:
    """Spreadsheets write ids as decimals. A rounded one would slip past opt-outs, so it is refused."""
    if not spelling.isalnum():
        whole = int(spelling[:-2]) if _WITH_POINT.fullmatch(spelling) else None
        if _ROUNDED.fullmatch(spelling) or (whole and whole > 1 << 53 and float(whole) == whole):
            raise Problem(f"the id {spelling} has been rounded, probably by a spreadsheet. Import the original file.")
        if whole is not None:
            return author_named(whole)
    return author_named(spelling)
