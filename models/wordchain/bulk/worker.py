"""A second process for large imports and exports, so that cleaning, hashing and the blocklist use another core.

A thread would not do: that work is thousands of short steps, and each would wait for the GIL. Nor would
`multiprocessing`, which either forks a process that has threads or runs the user's script a second time.

The worker only ever saves time. Whatever it is too busy for, or fails at, is done in the calling process.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from typing import IO, Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_WORTH_A_PROCESS = 4  # Batches. Fewer are done before it could start.
_IN_FLIGHT = 3  # Jobs that the process has at once.
_AHEAD = 6  # Batches that may be taken before the first of them is given back.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"
# The variables that Python may need to start, by how their names begin. Others may hold secrets, such as a bot's token.
_INHERITED = ("PYTHON", "PATH", "LD_", "DYLD_", "HOME", "APPDATA", "SYSTEMROOT")
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",  # NumPy would start busy threads that nothing here uses.
    "MALLOC_MMAP_THRESHOLD_": str(4 << 20),  # glibc would give back each batch's memory, and ask for it again.
    "MALLOC_TRIM_THRESHOLD_": str(16 << 20),
}
_ONLY_PROCESS = Lock()  # Held by the worker that has one, so that memory does not grow with the imports under way.


class Worker:
    """Starts its process once there proves to be enough to do, and no other has one. Close it to end the process."""

    def __init__(self, *, may_start: bool = True) -> None:
        self._may_start = may_start
        self._process: _Process | None = None

    def close(self) -> None:
        self._may_start = False
        if self._process:
            self._process.close()
            self._process = None
            _ONLY_PROCESS.release()

    def map(self, job_for: Callable[[T], partial[R]], batches: Iterable[T]) -> Iterator[tuple[T, R]]:
        """Each batch, in order, with the result of its job. A job is a pure function's call that can be pickled."""
        pending: deque[tuple[T, partial[R], Future[R]]] = deque()

        def oldest() -> tuple[T, R]:
            batch, job, future = pending.popleft()
            return batch, job() if future.exception() else future.result()

        for number, batch in enumerate(batches, 1):
            job = job_for(batch)
            if number >= _WORTH_A_PROCESS and self._may_start and _ONLY_PROCESS.acquire(blocking=False):
                self._may_start, self._process = False, _start(job.func.__module__)
                if not self._process:
                    _ONLY_PROCESS.release()
            if self._process and self._process.has_room():
                pending.append((batch, job, self._process.submit(job)))
            elif pending:
                pending.append((batch, job, _finished(job())))
            else:
                yield batch, job()
            while pending and (pending[0][2].done() or len(pending) > _AHEAD):
                yield oldest()
        while pending:
            yield oldest()


NO_WORKER = Worker(may_start=False)


def _finished(result: R) -> Future[R]:
    future: Future[R] = Future()
    future.set_result(result)
    return future


def _start(module: str) -> "_Process | None":
    """None with only one core, or where the executable is a program that embeds Python."""
    is_python = Path(sys.executable or "").name.lower().startswith("python") and not hasattr(sys, "frozen")
    try:
        return _Process(module) if is_python and _cores() > 1 else None
    except OSError:
        return None


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class _Process:
    """Takes pickled jobs on its standard input, and gives their results, in order, on its standard output."""

    def __init__(self, module: str) -> None:
        """It imports the module before it takes any job."""
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, module, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={name: value for name, value in os.environ.items() if name.startswith(_INHERITED)} | _ENVIRONMENT,
            start_new_session=True,  # This keeps Ctrl-C from reaching it, and the next does on Windows.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            pipesize=1 << 20,
        )
        assert self._child.stdin and self._child.stdout
        self._jobs, self._results = self._child.stdin, self._child.stdout
        self._receiver = ThreadPoolExecutor(1, "worker")
        self._is_broken = False
        # The results of its latest jobs. The word that it has started stands in for those, so it gets none before.
        self._recent = deque([self._receiver.submit(self._receive)] * _IN_FLIGHT, _IN_FLIGHT)

    def has_room(self) -> bool:
        return self._recent[0].done() and not self._is_broken

    def submit(self, job: Callable[[], R]) -> Future[R]:
        with suppress(OSError):  # If it has died, the result will say so.
            _send(job, self._jobs)
        self._recent.append(result := self._receiver.submit(self._receive))
        return result

    def close(self) -> None:
        self._child.kill()
        with suppress(OSError):
            self._jobs.close()
        self._receiver.shutdown()
        self._results.close()
        self._child.wait()

    def _receive(self) -> Any:
        try:
            return pickle.load(self._results)
        except Exception:
            self._is_broken = True
            self._child.kill()
            raise


def _send(value: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def serve(module: str) -> None:
    """The worker's own program. It ends with its input, and so with its parent, or at any failure."""
    import_module(module)
    jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()

    def work() -> None:
        try:
            with os.fdopen(sys.stdout.fileno(), "wb") as results:  # Buffered whatever the environment says.
                _send(None, results)
                while True:
                    _send(jobs.get()(), results)
        finally:
            os._exit(1)

    sys.setswitchinterval(0.0002)  # The parent waits while a job is being read.
    Thread(target=work, daemon=True).start()
    try:
        while True:
            jobs.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)
