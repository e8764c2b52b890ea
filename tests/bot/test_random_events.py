"""A short run. `python -m benchmarks.random_events` makes a long one."""

import pytest

from tests.random_events.simulation import simulate


@pytest.mark.parametrize("seed", [0, 1])
async def test_every_promise_holds_through_random_events(tmp_path, seed):
    counts = await simulate(tmp_path, seed, steps=150)
    assert counts["said at home"] and counts["said elsewhere"] and counts["back"]
