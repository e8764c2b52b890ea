"""The `markovcord` program: tune the process, which only it may do, and run the command line."""

import ctypes
import gc
import os
import sys
from contextlib import suppress

_M_ARENA_MAX = -8


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start busy threads that nothing here uses.
    if sys.platform == "linux":
        with suppress(AttributeError):  # glibc would give each store's thread a heap of its own, and never shrink it.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    for stream, encoding in ((sys.stdin, "utf-8-sig"), (sys.stdout, "utf-8")):
        if stream and hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding=encoding, errors="replace")
    # Imports leave no garbage, and learning makes millions of short-lived tuples but no cycles.
    gc.disable()
    from markovcord.cli import run_command

    gc.freeze()
    gc.set_threshold(10_000, 50, 2)  # A burst of gateway events is gone before it is searched a second time.
    gc.enable()
    try:
        run_command(sys.argv[1:])
    finally:
        gc.freeze()  # Or Python would search all that is left once more, on its way out.


if __name__ == "__main__":
    main()
