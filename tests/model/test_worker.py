import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial
from itertools import count
from operator import truediv

import psutil
import pytest

from tests.formats.support import write
from tests.sample import TEXTS
from wordchain import InputError, Model
from wordchain.bulk import worker as module
from wordchain.bulk.worker import Worker
from wordchain.formats import batches
from wordchain.text.blocklist import Blocklist


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(module, "_cores", lambda: 2)


@pytest.fixture
def worker():
    with closing(Worker()) as worker:
        yield worker


def started(worker):
    """The worker's process, once it takes jobs."""
    pids = worker.map(lambda _: partial(os.getpid), range(10**8))
    return psutil.Process(next(pid for _, pid in pids if pid != os.getpid()))


def inverses(worker, numbers):
    return list(worker.map(lambda number: partial(truediv, 1, number), numbers))


def test_results_come_in_order_and_the_process_ends_with_the_worker(worker):
    process = started(worker)
    assert inverses(worker, range(1, 300)) == [(number, 1 / number) for number in range(1, 300)]
    worker.close()
    assert not process.is_running()


def test_workers_have_one_process_between_them(worker):
    started(worker)
    before = psutil.Process().children()
    with closing(Worker()) as second:
        assert len(inverses(second, range(1, 21))) == 20
        assert psutil.Process().children() == before
        worker.close()
        assert started(second).is_running()


def test_the_process_is_given_no_secrets(worker, monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", "secret")
    assert "DISCORD_TOKEN" not in started(worker).environ()


def test_jobs_and_results_may_be_larger_than_a_pipe(worker):
    started(worker)
    texts = [letter * 3_000_000 for letter in "abcdefgh"]
    assert all(upper == text.upper() for text, upper in worker.map(lambda text: partial(text.upper), texts))


def test_the_process_can_apply_a_blocklist(worker):
    process, blocklist = started(worker), Blocklist(["zorbag*"])
    results = worker.map(lambda texts: partial(blocklist.allowed, texts), [["fine", "z0rbags"]] * 20)
    assert [allowed for _, allowed in results] == [["fine"]] * 20
    assert started(worker) == process


def test_it_takes_only_a_few_batches_ahead(worker):
    started(worker)
    numbers = count()
    assert next(worker.map(lambda number: partial(str, number), numbers)) == (0, "0")
    assert next(numbers) <= 7


def test_nothing_is_lost_when_the_process_is_killed(worker):
    process = started(worker)

    def numbers():
        yield from range(1, 4)
        process.kill()
        yield from range(4, 50)

    assert inverses(worker, numbers()) == [(number, 1 / number) for number in range(1, 50)]


def test_a_jobs_failure_is_raised_in_the_caller(worker):
    started(worker)
    with pytest.raises(ZeroDivisionError):
        inverses(worker, [0, 1])


@pytest.mark.parametrize(
    ("owner", "name", "value", "size"),
    [
        (sys, "executable", sys.executable, 2),
        (sys, "executable", "/nowhere/python", 20),
        (sys, "executable", "uwsgi", 20),
        (sys, "executable", None, 20),
        (sys, "frozen", True, 20),
        (module, "_cores", lambda: 1, 20),
    ],
)
def test_where_a_process_would_not_help_or_work_none_runs(worker, monkeypatch, owner, name, value, size):
    monkeypatch.setattr(owner, name, value, raising=False)
    before = psutil.Process().children()
    assert len(inverses(worker, range(1, size + 1))) == size
    assert psutil.Process().children() == before


def test_a_script_runs_once_and_its_worker_does_not_outlive_a_crash(tmp_path):
    script = """
import functools, os
from wordchain.bulk import worker
worker._cores = lambda: 2
pids = worker.Worker().map(lambda _: functools.partial(os.getpid), range(10**8))
print(next(pid for _, pid in pids if pid != os.getpid()), flush=True)
input()
os._exit(1)
"""
    command = [sys.executable, write(tmp_path / "script.py", script)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        assert parent.communicate(b"\n")[0] == b""
    with suppress(psutil.NoSuchProcess):
        for _ in range(3000):
            if child.status() == psutil.STATUS_ZOMBIE:  # In a container, nothing may ever reap it.
                return
            time.sleep(0.01)
        pytest.fail("The worker is still running.")


@pytest.mark.parametrize("events", [False, True])
def test_a_file_is_learned_the_same_with_and_without_the_process(tmp_path, monkeypatch, worker, events):
    def learned(name):
        with Model(tmp_path / name) as model:
            model.learn_file(log, events=events)
        with closing(sqlite3.connect(tmp_path / name)) as db:
            tables = ["seq, text, cut FROM messages", "* FROM pages", "* FROM authors", "digest FROM imports"]
            return [db.execute(f"SELECT {table}").fetchall() for table in tables]

    monkeypatch.setattr(batches, "BATCH_MESSAGES", 200)
    log = write(tmp_path / "log.txt", "\n".join([*TEXTS, "see www.example.de", "https://example.com", "né 語"] * 3))
    started(worker)
    monkeypatch.setattr("wordchain.importing.staging.Worker", lambda: worker)
    monkeypatch.setattr(worker, "close", lambda: None)
    with_process = learned("with.sqlite3")
    assert started(worker).is_running()  # It would have ended at a job that it could not do.
    Worker.close(worker)
    assert learned("without.sqlite3") == with_process


def test_a_failed_import_leaves_no_process(tmp_path, model):
    before = psutil.Process().children()
    with pytest.raises(InputError, match="line 30,001"):
        model.learn_file(write(tmp_path / "log.jsonl", '{"content": "fine"}\n' * 30_000 + "{"))
    assert (len(model), psutil.Process().children()) == (0, before)
