"""Learning from a file, as the library, the command line and the bot all do it."""

from wordchain.importing.report import Report
from wordchain.importing.staging import Destination, ImportOptions, Progress, StagedImport

__all__ = ["Destination", "ImportOptions", "Progress", "Report", "StagedImport"]
