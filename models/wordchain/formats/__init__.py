"""Reads every import format and writes the export, streaming both. `docs/formats.md` describes them."""

from wordchain.formats.batches import Batch, Kind, Origin
from wordchain.formats.export import ExportChannel, TooManyParts, write_export, write_export_parts
from wordchain.formats.reading import inputs, read
from wordchain.formats.text import Mode

__all__ = [
    "Batch",
    "ExportChannel",
    "Kind",
    "Mode",
    "Origin",
    "TooManyParts",
    "inputs",
    "read",
    "write_export",
    "write_export_parts",
]
