"""The failures a caller should expect. Each message names its cause and is fit to show to a user."""

from pathlib import Path


class WordchainError(Exception):
    """The base of every expected failure."""


class InputError(WordchainError):
    """A file or an argument cannot be used as it is."""


class StoreError(WordchainError):
    """A store cannot be opened, read or written."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.path, self.cause = path, cause


class NewerFormat(StoreError):
    """A later release wrote the file."""

    def __init__(self, path: Path, version: int) -> None:
        super().__init__(path, f"its format is version {version}, newer than this release reads. Upgrade to use it")
