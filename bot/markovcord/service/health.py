"""Which files are in trouble, for the log and for `!chain status`."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wordchain.errors import StoreError, WordchainError

log = logging.getLogger("markovcord")


class Health:
    def __init__(self) -> None:
        self.troubles: dict[Path, str] = {}
        self._last_write_worked = True

    @contextmanager
    def watching(self, path: Path) -> Iterator[None]:
        """Note how a write to the file goes. Each trouble is logged when it starts and when it ends."""
        try:
            yield
        except StoreError as error:
            self._last_write_worked = False
            self.report(path, error)
            raise
        self._last_write_worked = True
        self.clear(path)

    def is_writing(self) -> bool:
        """False while writes fail and none has worked since."""
        return not self.troubles or self._last_write_worked

    def clear(self, path: Path) -> None:
        if self.troubles.pop(path, None):
            log.info("%s works again.", path)

    def report(self, path: Path, error: StoreError) -> None:
        if self.troubles.get(path) != error.cause:
            log.error("Cannot use %s. Everything else carries on; `markovcord check` tells more.", error)
        self.troubles[path] = error.cause


def log_failure(doing: str, error: BaseException) -> None:
    """An unexpected error's own words could quote a message, so only its kind and its place are logged."""
    if isinstance(error, WordchainError):
        log.error("Could not %s: %s", doing, error)
    else:
        frames = "".join(traceback.format_tb(error.__traceback__))
        log.error("Could not %s: %s\n%s", doing, type(error).__name__, frames)
