import asyncio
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
