"""What the store's part of `!chain train` costs for each thread, in a small channel and in a large one."""

import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import Corpus
from benchmarks.measure import table
from markovcord.config import Config
from markovcord.service import history
from markovcord.service.core import Service
from markovcord.service.history import DONE, Page
from wordchain import Message, Model

THREADS = 300
SMALL = 2_000  # Messages.

_SERVER, _CHANNEL = 1, 2


def report(corpus: Corpus, sizes: list[int]) -> None:
    rows = [[f"{size:,}", f"{asyncio.run(_seconds_a_thread(corpus, size)) * 1000:.1f}"] for size in (SMALL, *sizes)]
    table("Training on a thread of two messages", ["messages in the channel", "CPU ms a thread"], rows)


async def _seconds_a_thread(corpus: Corpus, size: int) -> float:
    """The whole channel lies between each thread's first message and its last."""
    with TemporaryDirectory(dir=corpus.folder) as folder:
        async with Service(Config(data_dir=Path(folder))) as service:
            service.folder.prepare(_SERVER)
            path = service.folder.store(_SERVER, _CHANNEL)
            with Model(path) as model:
                records = enumerate(corpus.records(size), THREADS + 1)
                model.learn(Message(record["content"][:4000], 1, id) for id, record in records)
            await history.begin_training(service, path)
            began = time.process_time()
            for thread, record in enumerate(corpus.held_out[:THREADS], 1):
                ids = [THREADS + size + thread, thread]
                chat = [Message(record["content"], 1, id, thread=thread) for id in ids]
                await history.training_cursor(service, path, thread)
                await _take_page(service, path, Page(thread, ids, chat, [], []), range(thread, ids[0] + 1), thread)
                await _take_page(service, path, Page(thread, [], [], [], []), range(thread), DONE)
            return (time.process_time() - began) / THREADS


async def _take_page(service: Service, path: Path, page: Page, ids: range, cursor: int) -> None:
    await history.missing_from(service, path, page, ids)
    await history.train_on(service, path, page, cursor)
