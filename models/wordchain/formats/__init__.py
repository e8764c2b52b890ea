"""Reads every import format and writes the export, streaming both. `docs/formats.md` describes them.

`folders` finds the files, `sources` turns each into text, and `detection` picks its reader from `logs`, `tables` or
`text`.
"""

from wordchain.formats.batches import Batch, Kind, Mode, Origin, Reading
from wordchain.formats.folders import inputs, is_small, read
from wordchain.formats.tables.export import (
    ExportChannel,
    TooManyParts,
    markovify_json,
    write_export,
    write_export_parts,
)

__all__ = [
    "Batch",
    "ExportChannel",
    "Kind",
    "Mode",
    "Origin",
    "Reading",
    "TooManyParts",
    "inputs",
    "is_small",
    "markovify_json",
    "read",
    "write_export",
    "write_export_parts",
]
