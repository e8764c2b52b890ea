"""Steps through a JSON document of any size, holding one record at a time.

The standard library parses each record. ijson would not do: a markovify model is one huge string, which it reads whole
and in quadratic time. It also misreads lone surrogates, and does not say on which line a fault is.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from wordchain.errors import Problem
from wordchain.formats import limits

TOO_DEEP = "the JSON is nested too deeply to be a chat log or a model."
_SPARE = 32  # A value that stops this close to the end of the buffer may go on in the next chunk.
_SMALL = 200_000
_decode = json.JSONDecoder().raw_decode
_VISIBLE = re.compile(r"[^ \t\n\r]")
_STRING_BODY = re.compile(r'(?:[^"\\]++|\\[^u]|\\u[0-9a-fA-F]{4})*+')


class TooLarge(Problem):
    """The next value is over the limit. It has not been consumed, and can still be stepped through."""


class JsonStream:
    """A cursor. Whenever `items`, `keys` or `member` yields, the caller consumes exactly one value."""

    def __init__(self, chunks: Iterator[str], position: Callable[[], str] | None = None) -> None:
        self._chunks = chunks
        self._buffer, self._at = "", 0
        self._lines_dropped = self._column_dropped = 0
        self._given_position = position

    def position(self) -> str:
        return self._given_position() if self._given_position else self._position()

    def peek(self) -> str:
        """The first character of what comes next, or "" at the end."""
        while not (found := _VISIBLE.search(self._buffer, self._at)):
            self._at = len(self._buffer)
            if not self._fill():
                return ""
        self._at = found.start()
        return found[0]

    def value(self, limit: int = limits.JSON_RECORD) -> Any:
        self.peek()
        more = True
        while True:
            try:
                value, end = _decode(self._buffer, self._at)
                if not more or end < len(self._buffer) - _SPARE:
                    self._at = end
                    return value
            except json.JSONDecodeError as error:
                unfinished = error.msg.startswith("Unterminated")
                if not more or not (unfinished or error.pos >= len(self._buffer) - _SPARE):
                    self._at = len(self._buffer) if unfinished else error.pos
                    raise self._malformed() from None
            except RecursionError:
                raise Problem(TOO_DEEP, self.position()) from None
            except ValueError:  # A number of thousands of digits.
                raise self._malformed() from None
            held = len(self._buffer) - self._at
            if held > limit:
                raise TooLarge(f"one record is longer than {limit:,} characters. Remove it.", self.position())
            more = self._fill(min(held, limit - held))

    def small_value(self) -> Any:
        """The next value, or TooLarge if it is better stepped through."""
        return self.value(_SMALL)

    def items(self) -> Iterator[None]:
        """Stop before each item of an array."""
        return self._entries("[", "]")

    def values(self) -> Iterator[Any]:
        return (self.value() for _ in self.items())

    def keys(self) -> Iterator[str]:
        """Stop before each value of an object."""
        for _ in self._entries("{", "}"):
            if self.peek() != '"':
                raise self._malformed()
            key = self.value()
            self._take(":")
            yield key

    def member(self, name: str, *, is_nested: bool = False) -> Iterator[None]:
        """Stop before one value of an object. Unless it is nested, check that the document ends with it."""
        for key in self.keys():
            if key == name:
                yield
            else:
                self.skip()
        if not is_nested:
            self.end()

    def string(self) -> Iterator[str]:
        """A string of any length, in pieces."""
        self._take('"')
        while True:
            body = _STRING_BODY.match(self._buffer, self._at)
            assert body
            try:
                piece, end = _decode(f'"{body[0]}"')[0], body.end()
            except json.JSONDecodeError as error:
                self._at += error.pos - 1
                raise self._malformed() from None
            closed = self._buffer.startswith('"', end)
            if not closed and "\ud800" <= piece[-1:] <= "\udbff":  # Its other half is in the next chunk.
                piece, end = piece[:-1], end - len(r"\ud800")
            self._at = end + closed
            yield piece
            if closed:
                return
            if len(self._buffer) - end > _SPARE or not self._fill():
                raise self._malformed()

    def skip(self) -> None:
        """Pass over a value of any size."""
        try:
            self.small_value()
            return
        except TooLarge:
            opening = self.peek()
        try:
            for _ in {'"': self.string, "{": self.keys}.get(opening, self.items)():
                if opening != '"':
                    self.skip()
        except RecursionError:
            raise Problem(TOO_DEEP, self.position()) from None

    def end(self) -> None:
        if self.peek():
            raise self._malformed()

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self._at += 1
                yield
        self._take(closing)

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._malformed(f", where {mark} belongs")
        self._at += 1

    def _fill(self, wanted: int = 0) -> bool:
        """Drop what has been consumed and read on. False at the end of the text."""
        fresh = ""
        for chunk in self._chunks:
            fresh += chunk
            if len(fresh) > wanted:
                break
        self._lines_dropped, self._column_dropped = self._line_and_column()
        self._buffer, self._at = self._buffer[self._at :] + fresh, 0
        return bool(fresh)

    def _line_and_column(self) -> tuple[int, int]:
        breaks = self._buffer.count("\n", 0, self._at)
        column = self._at - self._buffer.rfind("\n", 0, self._at) - 1
        return self._lines_dropped + breaks, column if breaks else self._column_dropped + column

    def _position(self) -> str:
        line, column = self._line_and_column()
        return f"line {line + 1:,}, column {column + 1:,}"

    def _malformed(self, detail: str = "") -> Problem:
        fault = f"is malformed{detail}" if self.peek() else "is cut short"
        return Problem(f"the JSON {fault}. Export or download the file again.", self.position())


def read_object(chunks: Iterator[str]) -> dict[str, Any]:
    """A whole document that is one small object."""
    stream = JsonStream(chunks)
    value = stream.value()
    stream.end()
    if not isinstance(value, dict):
        raise Problem("this should be a JSON object. Export or download it again.", "line 1")
    return value
