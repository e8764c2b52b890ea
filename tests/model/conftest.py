from random import Random

import pytest

from tests.sample import CHAT
from wordchain import Model


@pytest.fixture
def model(tmp_path):
    with Model(tmp_path / "model.sqlite3", rng=Random(1)) as model:
        yield model


@pytest.fixture
def chatty(model):
    """A model that already holds ordinary chat."""
    model.learn(CHAT)
    return model
