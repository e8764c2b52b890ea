"""Dates and times as logs spell them. One without a zone is taken as UTC, and an ambiguous one stays unknown."""

import re
from datetime import UTC, date, datetime

MAX_SECONDS = 10**11
"""A larger Unix time is in milliseconds or finer."""

_EPOCH, _EPOCH_WITHOUT_ZONE = datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 1)
_NUMBER = re.compile(r"[0-9]{9,19}(\.[0-9]*)?")
_SPREADSHEET_DAYS = re.compile(r"[345][0-9]{4}([.,][0-9]+)?")  # What a date cell shows once it loses its format.
_EPOCH_IN_SPREADSHEET_DAYS = 25_569
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAYS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        r"(?<!\d)(?P<year>(?:19|20)\d\d)[-/._]?(?P<month>\d\d)[-/._]?(?P<day>\d\d)(?!\d)",  # 2019-03-04
        r"\b(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4}|\d\d)\b",  # 04.03.2019
        r"\b(?P<day>1[3-9]|[23]\d)/(?P<month>\d\d?)/(?P<year>\d{4})\b",  # 14/03/2019
        r"\b(?P<month>\d\d?)/(?P<day>1[3-9]|[23]\d)/(?P<year>\d{4})\b",  # 3/14/2019
        rf"\b(?P<day>\d\d?)[- ]{_MONTH}[- ](?P<year>\d{{4}}|\d\d)(?![\d:])",  # 04-Mar-19
        rf"\b{_MONTH} +(?P<day>\d\d?)\b,?(?: [\d:]{{8}})?(?: (?P<year>\d{{4}}))?",  # Mar 04 09:15:00 2019
    )
]
_TIME = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?")
_BEFORE_NOON = re.compile(r"(?<![a-z])a\.?\s?m\b|vorm|上午|凌晨|午前|오전|ص|ÖÖ", re.IGNORECASE)
_AFTER_NOON = re.compile(r"(?<![a-z])p\.?\s?m\b|nachm|下午|晚上|傍晚|午後|오후|م|ÖS", re.IGNORECASE)


def seconds(value: object) -> int | None:
    """Unix time from a number, from ISO 8601, or from any date that can be read only one way."""
    if isinstance(value, str):
        value = _parse(value.strip())
    if not isinstance(value, (int, float)) or not 0 < value < 10**19:
        return None
    while value >= MAX_SECONDS:
        value //= 1000
    return int(value)


def milliseconds(value: object) -> int:
    """The time of an edit, from ISO 8601, or 0 for none."""
    parsed = _parse(value) if isinstance(value, str) and ":" in value else None
    return max(0, round(parsed * 1000)) if parsed else 0


def day(year: int, month: int, day_of_month: int) -> date | None:
    """None if there is no such day in the age of chat, as with a date in another calendar."""
    try:
        found = date(year + 2000 if year < 100 else year, month, day_of_month)
    except ValueError:
        return None
    return found if 1988 <= found.year <= date.today().year + 1 else None


def day_in(text: str, since: date | None = None) -> date | None:
    """The date that the text holds. One without a year is the first such day `since` another."""
    match = next(filter(None, (pattern.search(text) for pattern in _DAYS)), None)
    if match is None:
        return None
    month = int(match["month"]) if match["month"].isdigit() else _MONTHS.index(match["month"].lower()) + 1
    if match["year"]:
        return day(int(match["year"]), month, int(match["day"]))
    if since is None:
        return None
    return day(since.year + 1 if month < since.month else since.year, month, int(match["day"]))


def on_day(known: date | None, text: str) -> int | None:
    """Unix time for the time of day that the text holds."""
    if known is None or not (match := _TIME.search(text)):
        return None
    hour, minute, second = map(int, match.groups("0"))
    if _AFTER_NOON.search(text):
        hour = hour % 12 + 12
    elif _BEFORE_NOON.search(text):
        hour %= 12
    midnight = datetime(known.year, known.month, known.day, tzinfo=UTC)
    return int(midnight.timestamp()) + hour * 3600 + minute * 60 + second


def _parse(spelling: str) -> float | None:
    if ":" not in spelling and _NUMBER.fullmatch(spelling):
        return float(spelling)
    if _SPREADSHEET_DAYS.fullmatch(spelling):
        return round((float(spelling.replace(",", ".")) - _EPOCH_IN_SPREADSHEET_DAYS) * 86_400)
    try:
        time = datetime.fromisoformat(spelling)
    except ValueError:
        return on_day(day_in(spelling), spelling)
    return (time - (_EPOCH if time.tzinfo else _EPOCH_WITHOUT_ZONE)).total_seconds()
