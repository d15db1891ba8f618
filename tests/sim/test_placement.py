import numpy as np
import pytest
import twin

from tracker import TrackerError
from tracker.sim.hub_swarm.model import HubSwarm

MODEL = HubSwarm()
DEFAULT = MODEL.resolve({})
SEEDS = np.arange(6000)


def columns(starts):
    return starts.reshape(len(starts), -1, 5).transpose(2, 0, 1)


def test_random_starts_follow_algorithm_1():
    starts = MODEL.random_starts(DEFAULT, SEEDS)
    state, site, x, y, heading = columns(starts)
    assert np.array_equal(starts, starts.round(6))
    assert np.bincount(state.astype(int).ravel()) / state.size == pytest.approx([1 / 7] * 7, abs=0.006)
    assert np.array_equal(site >= 0, state <= twin.TO_SITE)
    assert np.bincount(site[site >= 0].astype(int)) / (site >= 0).sum() == pytest.approx([0.25] * 4, abs=0.01)

    assert not np.hypot(x, y)[np.isin(state, [twin.RECRUIT, twin.OBSERVE])].any()
    sites = twin.make_sites(DEFAULT)[site.astype(int)]
    along = (x * sites["x"] + y * sites["y"]) / 150**2
    assert np.hypot(x - along * sites["x"], y - along * sites["y"])[site >= 0].max() < 1e-5
    assert along[state == twin.ASSESS] == pytest.approx(1)
    for values, low, high in [
        (along[np.isin(state, [twin.TO_SITE, twin.TO_HUB_RECRUIT])], 0, 1),
        (x[state >= twin.EXPLORE], -1000, 1000),
        (y[state >= twin.EXPLORE], -1000, 1000),
        (heading[state == twin.EXPLORE], -np.pi, np.pi),
    ]:
        quartiles = np.quantile(values, np.linspace(0, 1, 5))
        assert quartiles == pytest.approx(np.linspace(low, high, 5), abs=0.02 * (high - low))


def test_extremes_alternate_between_a_crowd_and_nearly_a_quorum():
    state, site, *_ = columns(MODEL.extreme_starts(DEFAULT, SEEDS, SEEDS))
    cells = np.array([np.bincount(row, minlength=35) for row in (state * 5 + site + 1).astype(int)])
    assert set(cells[::2].max(axis=1)) == {8, 9, 10}
    assert set(cells[::2].argmax(axis=1) // 5) == {twin.OBSERVE, twin.EXPLORE, twin.TO_HUB_OBSERVE}
    oriented = cells[1::2, :20]
    assert oriented.max(axis=1).min() == 4
    assert len(set(oriented.argmax(axis=1))) == 16
    assert oriented[:, :5].max() == 5  # recruiters never reach the quorum of 6


def test_a_copy_differs_in_a_few_agents_and_keeps_the_rest_in_place():
    originals = MODEL.random_starts(DEFAULT, SEEDS)
    before, after = columns(originals), columns(MODEL.perturbed_starts(DEFAULT, originals, SEEDS + 10**6))
    assert (before[:2] != after[:2]).any(axis=(0, 2)).all()
    # One agent in ten, given that there is at least one: 1 / (1 − 0.9¹⁰) = 1.54.
    assert (before != after).any(axis=0).sum(axis=1).mean() == pytest.approx(1.54, abs=0.06)


def test_a_start_at_quorum_is_drawn_again_until_that_is_hopeless():
    state, *_ = columns(MODEL.random_starts(MODEL.resolve({"quorum": 0}), SEEDS))
    assert not (state == twin.RECRUIT).any()
    with pytest.raises(TrackerError, match="Raise quorum"):
        MODEL.random_starts(MODEL.resolve({"quorum": 0, "agents": 300}), SEEDS)
