"""IRC logs: `<nick> text` after any kind of time, WeeChat's tab-separated columns, and `[time] nick: text`."""

import re
from collections.abc import Iterator
from datetime import date

from wordchain.formats.batches import FROM_BOTS, Batch, Reading
from wordchain.formats.logs import fields, records, times
from wordchain.formats.sources import Source
from wordchain.message import Message

_FORMATTING = re.compile(r"\x1b\[[\d;]*m|\x03(?:\d\d?(?:,\d\d?)?)?|\x04(?:[0-9a-fA-F]{6})?|[\x02\x0f\x11\x16\x1d-\x1f]")
_TIME = r"\d\d?:\d\d(?::\d\d)?(?:\.\d+)?(?:\s?[AaPp][Mm])?(?:Z| ?[+-]\d\d:?\d\d)?"
_DATE = r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}[T ,-]{1,2}|(?:\w{3} )?\w{3,4}\.? [ \d]?\d (?:\d{4} )?"
_BRACKETED = rf"(?:\[[^\[\]]{{6,40}}\] ?)?[\[(](?:{_DATE})?{_TIME}[\])]"
_STAMP = rf"(?P<stamp>{_BRACKETED}|(?:{_DATE})?{_TIME}|\d{{10}})"
_NICK = r"[ ~&@%+]?(?P<nick>[\w\[\]\\`^{|}][^\s<>:]{0,49})"

_ANGLED = re.compile(rf"(?:{_STAMP}[\s|:-]*(?:#\S+ +)?)?< *{_NICK}(?::#\S+)?>(?:\s|$)(?P<text>.*)")
_WEECHAT = re.compile(rf"(?P<stamp>\d{{4}}-\d\d-\d\d {_TIME})\t{_NICK}\t(?P<text>[^\t]*)$")
_COLON = re.compile(rf"(?P<stamp>{_BRACKETED})\s+{_NICK}: (?P<text>.*)")
_STAMPED = re.compile(_STAMP)
_EVENT = re.compile(rf"{_STAMP}\s+(?:\*+|-!-|-->|<--|---?|=!=|===|-\S+-|•|Action:)\s")
_HEADING = re.compile(r"--- (?:Log|Day) |\*{4} \w|Session (?:Start|Close|Ident|Time): |=== \S+ .*(?:has|is now) ")
_SERVICES = ("chanserv", "nickserv", "memoserv")


def is_log(lines: list[str]) -> bool:
    lines = [_FORMATTING.sub("", line) for line in lines if not line[0].isspace()]
    speech = [match for line in lines if (match := _speech(line)) and "</" not in line]
    events = sum(1 for line in lines if _EVENT.match(line) or _HEADING.match(line))
    if not speech:  # A quiet day has only joins and quits. A timetable may have dashes, but not those.
        has_joins = any(re.search(r"\b(join|quit|left|part|Log opened|LOGGING)", line, re.I) for line in lines)
        return has_joins and events >= 0.8 * len(lines)
    if not any(match["stamp"] for match in speech):
        events += sum(line.startswith("*") for line in lines)
        return len(speech) >= 2 and len(speech) + events >= 0.6 * len(lines)
    stamped = sum(1 for line in lines if _STAMPED.match(line) or _HEADING.match(line))
    return stamped >= 0.5 * len(lines)


def is_colon_log(lines: list[str]) -> bool:
    """As Pidgin and Twitch clients write."""
    nicks = [match["nick"] for match in map(_COLON.match, lines) if match]
    return len(nicks) >= max(2, 0.6 * len(lines)) and not fields.are_log_levels(nicks)


def read(source: Source, reading: Reading) -> Iterator[Batch]:
    uses_colons = not any(_speech(_FORMATTING.sub("", line)) for line in source.head().split("\n"))
    day = times.day_in(source.path.name)
    said: re.Match[str] | None = None
    continued: list[str] = []
    for line in source.lines():
        line = _FORMATTING.sub("", line)
        if not line.strip():
            continue
        match = _speech(line) or (_COLON.match(line) if uses_colons else None)
        if said and not match and _continues(said, line):
            fields.append_line(continued, line)
            continue
        if said:
            yield _message(said, continued, day, reading)
        said, continued = match, []
        if not match:
            reading.skipped["joins, notices and actions"] += 1
            if _HEADING.match(line):
                day = times.day_in(line) or day
    if said:
        yield _message(said, continued, day, reading)


def _speech(line: str) -> re.Match[str] | None:
    return _ANGLED.match(line) or _WEECHAT.match(line)


def _continues(said: re.Match[str], line: str) -> bool:
    """WeeChat and Pidgin write a message's further lines bare, and clients that wrap lines indent them."""
    if _STAMPED.match(line) or _HEADING.match(line) or line.lstrip().startswith(("*", "-!-", "#")):
        return False
    return said.re is not _ANGLED or line[0].isspace()


def _message(said: re.Match[str], continued: list[str], day: date | None, reading: Reading) -> Batch:
    if said["nick"].lower() in _SERVICES:
        reading.skipped[FROM_BOTS] += 1
        return Batch(records.CHAT, [])
    text = "\n".join([said["text"], *continued]).strip()
    return records.if_any_text(Message(text, fields.name(said["nick"]), None, _sent(said["stamp"], day)), reading)


def _sent(stamp: str | None, day: date | None) -> int | None:
    """A time without a date falls on the day that the last heading, or else the file's name, gave."""
    if not stamp:
        return None
    if exact := times.seconds(stamp.strip("[]()")):
        return exact
    if re.search(r"\d[-/.]\d+[-/.]\d|[^\W\d]{3}", stamp):
        day = times.day_in(stamp, since=day)
    return times.on_day(day, stamp)
