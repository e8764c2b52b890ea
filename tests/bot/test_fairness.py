"""A costly question stays its own server's trouble."""

import itertools
import threading
from contextlib import closing
from types import SimpleNamespace

from markovcord.commands import analyse
from tests.bot.harness import SECRET
from tests.loopback import until
from wordchain.storage import pool
from wordchain.storage.store import Store


async def test_a_question_about_thousands_of_commas_is_answered_with_an_estimate(scene):
    scene.fill([f"{word} {',' * 1990}" for word in ("one", "two") * 10])
    await scene.settle()
    answer = await scene.ask("!chain next ,,")
    assert "- `,`" in answer and "Estimated from a sample" in answer


async def test_learning_deletes_and_other_servers_go_on_while_questions_pile_up(lively, fake, monkeypatch):
    elsewhere = fake.add_channel(fake.add_guild())
    await lively.settle()
    await lively.chat(300, elsewhere)
    (secret,) = lively.fill([f"the {SECRET} is out"])
    await lively.settle()
    asked, go_on, predict = threading.Event(), threading.Event(), analyse.predict

    def stuck(*arguments, **options):
        asked.set()
        go_on.wait(60)
        return predict(*arguments, **options)

    monkeypatch.setattr(analyse, "predict", stuck)
    try:
        for member in range(100):
            lively.send("!chain next the", author=10**17 + 1000 + member)
        await until(asked.is_set)
        lively.send("said in the meantime")
        fake.delete(lively.channel, secret)
        lively.send("!markov goose", elsewhere)
        await until(
            lambda: any(post.channel_id == elsewhere and "goose" in post.content.lower() for post in fake.posts)
        )
        await until(lambda: "said in the meantime" in lively.stored() and SECRET not in str(lively.stored()))
    finally:
        go_on.set()
    assert await lively.is_gone()


def test_a_busy_server_pauses_for_the_whole_of_anothers_answer(tmp_path, monkeypatch):
    """Between two questions of the other's, too. A server that has done little never waits for that."""
    share, pauses, cpu = pool._FairShare(), [], itertools.count(step=0.004)
    monkeypatch.setattr(pool, "time", SimpleNamespace(thread_time=lambda: next(cpu), monotonic=lambda: 1.0))
    monkeypatch.setattr(share._changed, "wait_for", lambda may_go_on, _: pauses.append(not may_go_on()))

    def pauses_in_question() -> list[bool]:
        pauses.clear()
        with share.running([store], 100):
            store.db.execute("WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 500) SELECT max(i) FROM n")
        return list(pauses)

    with closing(Store(tmp_path / "1.sqlite3", create=True)) as store:
        for _ in range(2):  # The second time, it has had no backlog in between.
            with share.answering(str(tmp_path)):
                with share.answering("another server"):
                    first, *_, last = pauses_in_question()
                assert (first, last) == (False, True) and not any(pauses_in_question())
