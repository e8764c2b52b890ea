import asyncio
import sys
import threading

import psutil
import pytest

from wordchain import Message, StoreError
from wordchain.bulk.columns import Columns
from wordchain.storage.pool import Pool


@pytest.fixture
async def pool():
    yield (pool := Pool(limit=8))
    await pool.close()


def learn(store):
    return store.learn([Columns.of([Message("hello there")])])


async def test_threads_and_files_are_bounded(pool, tmp_path):
    process, most = psutil.Process(), [0, 0]
    before = threading.active_count(), len(process.open_files())

    def measure(store):
        most[:] = map(max, most, (threading.active_count(), len(process.open_files())))
        return learn(store)

    paths = [tmp_path / f"{n}.sqlite3" for n in range(60)]
    await asyncio.gather(*(pool.write(path, measure, create=True) for path in paths))
    assert most[0] - before[0] <= 2 * 8  # A thread may outlive its connection by a moment.
    assert most[1] - before[1] <= 4 * 8
    groups = (pool.read(paths[n : n + 5], lambda stores: sum(map(len, stores))) for n in range(0, 60, 5))
    assert await asyncio.gather(*groups) == [5] * 12


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot delete a file that is open")
async def test_a_store_erased_by_another_process_is_not_written_to(pool, tmp_path):
    path = tmp_path / "store.sqlite3"
    await pool.write(path, learn, create=True)
    for file in tmp_path.iterdir():
        file.unlink()
    with pytest.raises(StoreError):
        await pool.use(path, len)
    await pool.write(path, learn, create=True)
    assert await pool.use(path, len) == 1


async def test_a_cancelled_write_still_finishes_whole(pool, tmp_path):
    started, go_on = threading.Event(), threading.Event()

    def slowly(store):
        started.set()
        go_on.wait(10)
        learn(store)

    task = asyncio.create_task(pool.write(tmp_path / "store.sqlite3", slowly, create=True))
    await asyncio.to_thread(started.wait)
    task.cancel()
    go_on.set()
    assert await pool.write(tmp_path / "store.sqlite3", len) == 1


@pytest.fixture
async def stores(pool, tmp_path):
    """Two stores of one server, and one of another."""
    paths = [tmp_path / name for name in ("1/a.sqlite3", "1/b.sqlite3", "2/c.sqlite3")]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        await pool.write(path, learn, create=True)
    return paths


class Stuck:
    """Work that does not end until it is told to."""

    def __init__(self):
        self._started, self.go_on = threading.Event(), threading.Event()
        self.calls = 0

    def __call__(self, _):
        self.calls += 1
        self._started.set()
        assert self.go_on.wait(20)

    async def started(self):
        await asyncio.to_thread(self._started.wait)


async def test_a_flood_of_questions_holds_up_no_write_and_no_other_server(pool, stores):
    flooded, _, elsewhere = stores
    question = Stuck()
    flood = asyncio.gather(*(pool.read([flooded], question) for _ in range(100)))
    await question.started()
    assert await pool.write(flooded, learn) == 1
    assert await pool.read([elsewhere], lambda found: len(found[0])) == 1
    assert question.calls == 1
    question.go_on.set()
    await flood


async def test_slow_writes_hold_up_no_question_and_no_other_server(tmp_path):
    pool, write = Pool(), Stuck()
    for server in "12":
        (tmp_path / server).mkdir()
    await pool.write(tmp_path / "1/asked.sqlite3", learn, create=True)
    writes = asyncio.gather(*(pool.write(tmp_path / f"1/{n}.sqlite3", write, create=True) for n in range(40)))
    await write.started()
    assert await pool.write(tmp_path / "2/a.sqlite3", learn, create=True) == 1
    assert await pool.read([tmp_path / "1/asked.sqlite3"], lambda found: len(found[0])) == 1
    write.go_on.set()
    await writes
    await pool.close()


async def test_a_line_of_routine_writes_holds_up_no_other_write_and_no_question(pool, stores, tmp_path):
    write = Stuck()
    line = asyncio.gather(*(pool.write_routinely(tmp_path / f"1/{n}.sqlite3", write, create=True) for n in range(9)))
    await write.started()
    assert await pool.write(stores[0], learn) == 1
    assert await pool.read(stores[:1], lambda found: len(found[0])) == 2
    assert write.calls == 1
    write.go_on.set()
    await line
    assert write.calls == 9


async def test_a_slow_routine_write_holds_up_its_own_store_and_no_other(stores):
    pool, write = Pool(), Stuck()
    slow = asyncio.create_task(pool.write_routinely(stores[0], write))
    await write.started()
    behind = asyncio.create_task(pool.use(stores[0], lambda _: write.go_on.is_set()))
    assert await pool.write_routinely(stores[1], learn) == 1
    write.go_on.set()
    await slow
    assert await behind
    await pool.close()


async def test_exclusive_work_goes_ahead_of_waiting_questions(pool, stores):
    question = Stuck()
    flood = asyncio.gather(*(pool.read(stores[:1], question) for _ in range(10)))
    await question.started()
    exclusive = asyncio.create_task(pool.exclusive(stores[0], lambda _: question.calls))
    await pool.use(stores[1], len)  # By its end, the exclusive work is waiting.
    question.go_on.set()
    assert await exclusive == 1
    await flood


async def test_a_checkpoint_never_overlaps_a_write_to_its_store(stores):
    pool, checkpoint, order = Pool(), Stuck(), []
    first = asyncio.create_task(pool.use(stores[0], lambda store: (checkpoint(store), order.append("checkpoint"))))
    await checkpoint.started()
    second = asyncio.create_task(pool.write(stores[0], lambda _: order.append("write")))
    await pool.write(stores[1], learn)
    checkpoint.go_on.set()
    await asyncio.gather(first, second)
    await pool.close()
    assert order == ["checkpoint", "write"]
