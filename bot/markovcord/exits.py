"""How the program ends."""

from enum import IntEnum

from wordchain.errors import WordchainError


class Exit(IntEnum):
    FAILED = 1
    USAGE = 2
    NO_TOKEN = 3
    BAD_TOKEN = 4
    NO_INTENT = 5
    BAD_CONFIG = 6
    INTERRUPTED = 130


class Failure(WordchainError):
    """A failure with an exit code of its own."""

    def __init__(self, code: Exit, message: str) -> None:
        super().__init__(message)
        self.code = code
