"""Every test here runs against the stand-in, and ends by checking all that the bot posted and logged."""

import logging
import re

import pytest

from tests.bot.harness import SECRET, Scene, shorten_waits
from tests.bot.processes import Site
from tests.loopback import FakeDiscord, shim
from tests.loopback.payloads import SUPPRESS_EMBEDS
from wordchain.storage import schema

LINK_WITH_PREVIEW = re.compile(r"(?<!<)https?://(?!discord\.com/channels/)")


@pytest.fixture
async def fake(monkeypatch):
    async with FakeDiscord() as fake:
        shim.point_at(fake.port, monkeypatch.setattr)
        yield fake
    assert not fake.unhandled and not fake.deprecated and not fake.unanswered()
    for post in fake.posts:
        if not post.is_edit or "content" in post.payload:
            assert post.payload["allowed_mentions"] in ({"parse": []}, {"parse": [], "replied_user": False})
        assert "@everyone" not in post.content and "@here" not in post.content
        assert len(post.content.encode("utf-16-le")) <= 2 * 2000
        assert fake.bot_messages[post.id]["flags"] & SUPPRESS_EMBEDS or not LINK_WITH_PREVIEW.search(post.content)
        assert not post.payload.get("embeds") and not post.payload.get("tts")


@pytest.fixture
async def offline(fake, tmp_path, monkeypatch, caplog):
    """A server with one channel, and a bot in this process that has not started yet. Its waits are shortened."""
    shorten_waits(monkeypatch.setattr)
    caplog.set_level(logging.DEBUG, "markovcord")
    scene = Scene(fake, tmp_path / "data")
    yield scene
    await scene.stop()
    records = caplog.get_records("setup") + caplog.get_records("call") + caplog.records
    log = "\n".join(map(logging.Formatter().format, records))
    assert "Traceback" not in log and 'File "' not in log, log
    assert scene.expects_errors or all(record.levelno < logging.ERROR for record in records), log
    said = (message["content"] for history in fake.histories.values() for message in history.by_id.values())
    assert SECRET not in log and not [text for text in said if len(text) > 20 and text in log]


@pytest.fixture
async def scene(offline):
    """The same, with the bot running."""
    await offline.start()
    return offline


@pytest.fixture
async def lively(scene):
    """The same, with a chat learned."""
    await scene.chat(400)
    return scene


@pytest.fixture
def impatient(monkeypatch):
    """Give up on a locked file at once."""
    monkeypatch.setattr(schema, "BUSY_SECONDS", 0)


@pytest.fixture
def site(fake, tmp_path):
    return Site(fake, tmp_path)
