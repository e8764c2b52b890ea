"""The most that an import may hold. Each limit is well above what real files reach."""

LINE = 1_000_000
"""Characters in a line of text or JSON Lines, and in a row of CSV."""

CONTINUED_LINES = 4_001
"""Lines kept of one message in a text log, and characters of each: just more than could be learned."""

JSON_RECORD = 4_000_000
"""Characters in one message of a JSON file, with all its embeds and reactions."""

ZIP_DIRECTORY = 8 << 20
"""Bytes in a zip's list of files."""

TOTAL_COUNT = 300_000_000
"""The sum of a table's counts, which is one for each word and one for each message."""

STATE_EDGES = 2_000_000
"""Distinct words before and after one pair of words in a table."""

WALK = 2_000_000
"""Words in one walk through a table."""

WALK_CHARACTERS = 16_000_000

OVERHEAD = 32
"""The bytes of scratch space that a message, or a step of a table, takes besides its text."""


def unpacked(packed: int) -> int:
    """The bytes that a file of this size may expand to, as a zip, a gzip file or a table of counts."""
    return min(max(200 * packed, 256 << 20), 16 << 30)
