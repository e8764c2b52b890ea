"""The most that an import may hold. Each limit is well above what real files reach."""

LINE = 1_000_000
"""Characters in a line of text or JSON Lines, and in a row of CSV."""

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


def unpacked(packed: int) -> int:
    """The bytes that a zip or gzip file of this size may unpack to."""
    return min(max(200 * packed, 256 << 20), 16 << 30)
