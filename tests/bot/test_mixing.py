"""How much say the other channels have in an answer."""

from random import Random

import pytest

from markovcord.config import Config
from markovcord.folder import channel_of
from markovcord.service.core import Service
from markovcord.service.query import Scope, ask
from wordchain import Model
from wordchain.chain import START

SERVER, HOME, OTHERS = 1, 10, (11, 12)


async def others_share(folder, home_size: int, other_size: int, mix: str = "auto", words: str = "") -> float:
    """Of the first steps of 1,000 walks."""

    def share(chain) -> list[float]:
        rng = Random(1)
        return [sum(channel_of(chain.draw(START, rng)[0].store.path) != HOME for _ in range(1000)) / 1000]

    async with Service(Config(data_dir=folder)) as service:
        service.folder.prepare(SERVER)
        for channel, size in {HOME: home_size, **dict.fromkeys(OTHERS, other_size)}.items():
            with Model(service.folder.store(SERVER, channel)) as model:
                model.learn(["at home" if channel == HOME else "far away"] * size)
        (found,) = await ask(service, Scope(SERVER, HOME, lambda: [HOME, *OTHERS], mix=mix), words, share)
        return found


@pytest.mark.parametrize(("size", "expected"), [(0, 1), (200, 0.9), (500, 0.75), (1000, 0.5), (1900, 0.05), (2000, 0)])
async def test_their_share_falls_smoothly_as_the_channel_grows(tmp_path, size, expected):
    assert await others_share(tmp_path, size, 5000) == pytest.approx(expected, abs=0.05)


async def test_a_few_messages_elsewhere_do_not_take_over(tmp_path):
    assert await others_share(tmp_path, 300, 15) == pytest.approx(30 / 330, abs=0.04)


async def test_a_large_channel_only_borrows_the_words_that_it_lacks(tmp_path):
    assert 0 < await others_share(tmp_path, 3000, 5000, words="far") < 0.05


@pytest.mark.parametrize(("mix", "size", "expected"), [("off", 10, 0), ("on", 4000, 0.5)])
async def test_an_admin_can_turn_it_off_or_on(tmp_path, mix, size, expected):
    assert await others_share(tmp_path, size, 2000, mix, "far") == pytest.approx(expected, abs=0.05 if expected else 0)
