"""Ids, names, times and text, as the various programs spell them."""

import re
import unicodedata
from datetime import UTC, datetime
from typing import Any

from wordchain.formats.problems import Problem
from wordchain.message import Author, author_named

MAX_SECONDS = 10**11
"""A larger Unix time is in milliseconds or finer."""

_SURROGATE = re.compile("[\ud800-\udfff]")
_NUMBER = re.compile(r"[0-9]{9,19}(\.[0-9]*)?")
_WITH_POINT = re.compile(r"[0-9]{1,15}\.0")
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
    return "".join(filter(str.isalnum, str(value))).lower()


def title(value: object) -> str | None:
    return encodable(value) if isinstance(value, str) and value else None


def seconds(value: object) -> int | None:
    """Unix time from a number or ISO 8601. Local spellings such as 01/02/2024 are ambiguous, so they stay unknown."""
    if isinstance(value, str):
        value = float(value) if _NUMBER.fullmatch(value.strip()) else _iso_seconds(value.strip())
    if not isinstance(value, int | float) or not 0 < value < 10**19:
        return None
    while value >= MAX_SECONDS:
        value //= 1000
    return int(value)


def section(record: dict[str, Any], key: str) -> dict[str, Any]:
    """An object inside a record, or an empty one."""
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def _exact(spelling: str) -> Author:
    """Spreadsheets write ids as decimals. A rounded one would slip past opt-outs, so it is refused."""
    if not spelling.isalnum():
        if _ROUNDED.fullmatch(spelling):
            raise Problem(f"the id {spelling} has been rounded, probably by a spreadsheet. Import the original file.")
        if _WITH_POINT.fullmatch(spelling):
            spelling = spelling.removesuffix(".0")
    return author_named(spelling)


def _iso_seconds(spelling: str) -> float | None:
    try:
        time = datetime.fromisoformat(spelling)
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
