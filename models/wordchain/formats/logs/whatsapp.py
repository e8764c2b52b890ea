"""WhatsApp's text export: `date, time - Name: text` from Android, and `[date, time] Name: text` from an iPhone."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Literal

from wordchain.formats.batches import SYSTEM_MESSAGES, Batch, Reading
from wordchain.formats.logs import fields, records, times
from wordchain.formats.sources import Source
from wordchain.message import Message

_MARK = "\u200e"  # An iPhone writes this before whatever it says itself, in every language.
_DIRECTION = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_HEADER = re.compile(
    r"""
    [\u200e\u200f]* \[? [\u200e\u200f]*
    (\d{1,4}) \u200f? (?P<separator>[./-])\ ? (\d\d?) \u200f? [./-]\ ? (\d{1,4})
    (?P<time> [^\d\[\]]{1,14} \d\d? (?:[:.]|\ h\ ) \d\d (?:[:.]\d\d)? [^\d\[\]:–-]{0,16}? )  # With "PM" or "klo"
    (?: \]\s | \s[-–]\s | :\s )
    (?: (?P<name>[^:<\t][^:\t]{0,59}) : (?:\s|$) )?
    (?P<text>.*)
    """,
    re.VERBOSE,
)
_QUOTED_CELL = re.compile(r'^"|^[^"]{6,12}[,;]"|[,;]"[^"]*""')  # Around the date, the time, or a quotation mark.
_OTHER_COLONS = re.compile(r"(?<=\d)(?:\.| h )(?=\d)")  # 21.15, 21 h 15
_TRAILING_NOTE = re.compile(r"<[^<>@#\d][^<>]{4,}>$")  # <Media omitted>, <This message was edited>, <attached: a.jpg>
_ATTACHED = re.compile(r".+\.\w{2,4} (?:\([^\d()]+\)|•.*)$")  # IMG-1.jpg (file attached)
_PHONE_MENTION = re.compile(r"@\+?\d{7,}")
_PLACEHOLDER = re.compile(  # Android's, which nothing but their wording sets apart.
    r"""(?: null | (?:image|video|audio|sticker|GIF|document|Contact\ card)\ omitted | Missed\ (?:voice|video)\ call
    | Waiting\ for\ this\ message.* | live\ location\ shared | [^\W\d]+:\ https://maps\.google\.com/\S* | POLL:\n.*
    | This\ message\ was\ deleted | You\ deleted\ this\ message
    | Diese\ Nachricht\ wurde\ gelöscht | Du\ hast\ diese\ Nachricht\ gelöscht
    | Se\ eliminó\ este\ mensaje | Este\ mensaje\ fue\ eliminado | Eliminaste\ este\ mensaje
    | Ce\ message\ a\ été\ supprimé | Vous\ avez\ supprimé\ ce\ message
    | (?:Esta\ mensagem\ foi|Mensagem)\ apagada | Você\ apagou\ esta\ mensagem
    | (?:Это|Данное)\ сообщение\ удалено | Вы\ удалили\ (?:это|данное)\ сообщение
    | Bu\ mesaj\ silindi | Bu\ mesajı\ sildiniz
    )\.?""",
    re.VERBOSE | re.DOTALL,
)

_Order = Literal["day first", "month first", None]


def is_log(lines: list[str]) -> bool:
    headers = list(map(_HEADER.match, lines))
    names = [name for header in headers if header and (name := _speaker(header))]
    if not names or fields.are_log_levels(names) or not any(headers[:5]):
        return False
    return sum(map(bool, headers)) >= len(lines) / 2 or (bool(headers[0]) and len(names) >= 2) or len(names) >= 5


def is_saved_as_csv(lines: list[str]) -> bool:
    """A spreadsheet may quote every cell, or only those that need it."""
    unquoted = [line.replace('"', "") for line in lines]
    quoted = (bare for line, bare in zip(lines, unquoted, strict=True) if _QUOTED_CELL.search(line))
    return any(map(_HEADER.match, quoted)) and is_log(unquoted)


def read(source: Source, reading: Reading) -> Iterator[Batch]:
    order = _date_order(source.lines(metered=False))
    for header, lines in _entries(source.lines()):
        name, text = _speaker(header), _spoken_text(header, lines)
        if name is None or text is None:
            reading.skipped[SYSTEM_MESSAGES] += 1
        else:
            sent = times.on_day(_day(header, order), _OTHER_COLONS.sub(":", header["time"]))
            yield records.if_any_text(Message(text, fields.name(name), None, sent), reading)


def _entries(lines: Iterable[str]) -> Iterator[tuple[re.Match[str], list[str]]]:
    """Each dated line, with the lines that continue it."""
    header, continued = None, list[str]()
    for line in lines:
        if following := _HEADER.match(line):
            if header:
                yield header, continued
            header, continued = following, []
        elif line.strip():
            fields.append_line(continued, line)
    if header:
        yield header, continued


def _speaker(header: re.Match[str]) -> str | None:
    """None for a notice, which has no colon unless it quotes one: `Odile changed the subject to "Re: soup"`."""
    name = _DIRECTION.sub("", header["name"] or "").removeprefix("~")
    if len(re.findall('["“”„«»]', name)) % 2:
        return None
    return " ".join(name.split()) or None


def _spoken_text(header: re.Match[str], continued: list[str]) -> str | None:
    """What the person typed, which is empty for media without a caption. None if WhatsApp wrote all of it."""
    first, is_iphone_media = header["text"], header.string.startswith(_MARK)
    if _ATTACHED.match(first):
        first = ""
    elif first.startswith(_MARK):
        return "" if is_iphone_media else None
    text = "\n".join([first, *continued])
    if is_iphone_media:
        text = text.partition(_MARK)[0]
    lines = [_TRAILING_NOTE.sub("", line.rstrip()) for line in _DIRECTION.sub("", text).split("\n")]
    text = _PHONE_MENTION.sub("", "\n".join(lines)).strip()
    return "" if _PLACEHOLDER.fullmatch(text) else text


def _date_order(lines: Iterable[str]) -> _Order:
    """Only a number above 12 tells 3/4 from 4/3. No locale writes the month first with dots."""
    for header in filter(None, map(_HEADER.match, lines)):
        if int(header[1]) > 12 or header["separator"] == ".":
            return "day first"
        if int(header[3]) > 12:
            return "month first"
    return None


def _day(header: re.Match[str], order: _Order) -> date | None:
    first, second, third = map(int, header.group(1, 3, 4))
    if len(header[1]) == 4:
        return times.day(first, second, third)
    if order == "month first":
        return times.day(third, first, second)
    return times.day(third, second, first) if order or first == second else None
