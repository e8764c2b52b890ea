"""markovify's words for the start and the end, and how to tell them from the same words typed by a member."""

import re

BEGIN, END = "___BEGIN__", "___END__"
_LOOKALIKE = re.compile(rf"\\*(?:{BEGIN}|{END})")


def escape(word: str) -> str:
    return "\\" + word if _LOOKALIKE.fullmatch(word) else word


def unescape(word: str) -> str:
    return word[1:] if word.startswith("\\") and _LOOKALIKE.fullmatch(word) else word
