import hashlib

import numpy as np
import pytest
import twin
from scipy.stats import ks_2samp

from tracker.sim.contract import Batch, Status
from tracker.sim.hub_swarm.model import HubSwarm

MODEL = HubSwarm()
WORLDS = {
    "default": {},
    "pair": {"agents": 2, "site_qualities": [0.6], "max_steps": 3000},
    "large": {"agents": 37, "site_qualities": [0.9, 0.2, 0.4, 0.7, 0.5, 0.9, 0], "max_steps": 1500},
    "hasty": {"agents": 5, "speed": 31, "p_explore": 0.3, "p_recruit": 0.9, "p_return": 0.4, "p_assessed": 1},
    "fickle": {"agents": 6, "p_persist": 0.2, "quorum": 0.2, "give_up": "authors", "site_distance": 40},
    "wanderers": {"agents": 4, "p_return": 0.001, "p_explore": 0.05, "speed": 0.7, "site_distance": 50},
    "overlapping": {
        "agents": 8,
        "site_qualities": [0.05, 0.3, 0.8, 0.3, 0, 0.3],
        "site_positions": [[70, 0], [70, 0], [85, 12], [0, -200], [-65, 0], [0, -200]],
        "radius": 30,
        "quorum": 0.3,
        "max_steps": 2000,
    },
    "certain": {"agents": 7, "p_recruit": 1, "p_explore": 1, "p_return": 1, "p_persist": 1, "max_steps": 500},
    "frozen": {"p_recruit": 0, "p_return": 0, "p_assessed": 0.5, "quorum": 0.3, "max_steps": 700},
}


def states_at(batch, steps):
    """For steps [runs, k]."""
    results, states = MODEL.states_at(batch, np.full(len(steps), steps.shape[1]), steps.ravel())
    return results, states.reshape(*steps.shape, -1)


def one_run_each(parameters, starts):
    return Batch([parameters] * len(starts), starts, np.arange(len(starts)), 10**9 + np.arange(len(starts)))


def starts_for(kind, parameters, count):
    if kind == "random":
        return MODEL.random_starts(parameters, np.arange(count))
    start = MODEL.default_start(parameters).reshape(-1, 5)
    if kind == "split":
        start[:6, :2] = [[twin.RECRUIT, 0]] * 3 + [[twin.RECRUIT, 3]] * 3
    return np.tile(start.ravel(), (count, 1))


def assert_same_mean(ours, theirs):
    """Within 4.5 standard errors: chance alone fails one comparison in 150,000."""
    error = np.sqrt(ours.var(axis=0) / len(ours) + theirs.var(axis=0) / len(theirs))
    assert np.all(np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= 4.5 * error + 1e-5)


@pytest.mark.parametrize(
    ("kind", "give_up", "mean", "median", "success"),
    [
        ("origin", "paper", 623.2, 428, 0.388),
        ("random", "paper", 417.6, 330, 0.615),
        ("split", "paper", 404.4, 304, 0.798),
        ("origin", "authors", 800.4, 594, 0.595),
        ("random", "authors", 342.6, 259, 0.820),
        ("split", "authors", 167.1, 155, 0.998),
    ],
)
def test_check_values(kind, give_up, mean, median, success, select_size):
    # Nine times the runs have a third of the standard error.
    run_count, scale = select_size(short=(22_000, 3), long=(200_000, 1))
    parameters = MODEL.resolve({"give_up": give_up})
    results = MODEL.run(one_run_each(parameters, starts_for(kind, parameters, run_count)))
    assert results.steps.mean() == pytest.approx(mean, rel=0.01 * scale)
    assert np.median(results.steps) == pytest.approx(median, rel=0.01 * scale)
    assert results.outputs[:, 1].mean() == pytest.approx(success, abs=0.005 * scale)


@pytest.mark.parametrize("kind", ["origin", "random"])
@pytest.mark.parametrize("world", WORLDS)
def test_endings_agree_with_the_twin(world, kind, select_size):
    parameters = MODEL.resolve(WORLDS[world])
    starts = starts_for(kind, parameters, select_size(short=1500, long=8000))
    ours, (steps, success, _) = MODEL.run(one_run_each(parameters, starts)), twin.simulate(parameters, starts)
    assert ks_2samp(ours.steps, steps, method="asymp").pvalue > 1e-4
    assert_same_mean(ours.outputs, np.column_stack([steps, success]))


@pytest.mark.parametrize("step", [1, 2, 9, 60, 300])
@pytest.mark.parametrize("world", WORLDS)
def test_each_agents_state_and_place_agree_with_the_twin(world, step, select_size):
    """By agent and early on, where a slip of one step or in the order of acting shows."""
    parameters = MODEL.resolve({**WORLDS[world], "max_steps": step})
    starts = np.repeat(starts_for("random", parameters, 3), select_size(short=1000, long=3000), axis=0)
    batch = one_run_each(parameters, starts)
    states = states_at(batch, MODEL.run(batch).steps[:, None])[1].reshape(len(starts), -1, 5)
    swarms = twin.simulate(parameters, starts)[2]

    def summary(state, site, x, y):
        return np.hstack([site, x, y, np.hypot(x, y), *(state == each for each in range(7))])

    ours = summary(*states.transpose(2, 0, 1)[:4])
    theirs = summary(swarms["state"], swarms["site"], swarms["x"], swarms["y"])
    for mine, other in zip(np.split(ours, 3), np.split(theirs, 3), strict=True):
        assert_same_mean(mine, other)


@pytest.mark.parametrize("world", WORLDS)
def test_a_trajectory_is_the_collective_state_of_each_step(world):
    parameters, window = MODEL.resolve(WORLDS[world]), 150
    batch = one_run_each(parameters, starts_for("random", parameters, 12))
    results = MODEL.run(batch, record=window)
    paths, lasts = results.trajectories, np.minimum(results.steps, window)
    replayed, states = states_at(batch, np.minimum(np.arange(window + 1), lasts[:, None]))
    assert np.array_equal(replayed.outputs, results.outputs)
    assert np.array_equal(MODEL.run(batch).outputs, results.outputs)
    assert np.array_equal(states[:, 0], batch.starts)

    codes = paths.codes.reshape(-1, paths.widths[0])
    vectors, cuts = MODEL.features(parameters, codes), np.cumsum(paths.visits)[:-1]
    assert len(np.unique(codes, axis=0)) == len(np.unique(vectors, axis=0))
    for run, (visited, ends) in enumerate(
        zip(np.split(vectors, cuts), np.split(paths.ends, cuts), strict=True)
    ):
        assert np.diff(visited, axis=0).any(axis=1).all()
        expected = [twin.collective_state(parameters, state) for state in states[run, : lasts[run] + 1]]
        np.testing.assert_allclose(np.repeat(visited, np.diff(ends, prepend=0), axis=0), expected, atol=1e-6)


def test_the_largest_swarm_keeps_its_counts():
    parameters = MODEL.resolve({"agents": 10_000, "site_qualities": [0.5] * 6, "max_steps": 3})
    starts = np.vstack([starts_for("random", parameters, 1), starts_for("origin", parameters, 1)])
    paths = MODEL.run(one_run_each(parameters, starts), record=1).trajectories
    vectors = MODEL.features(parameters, paths.codes.reshape(-1, paths.widths[0]))[[0, paths.visits[0]]]
    np.testing.assert_allclose(
        vectors, [twin.collective_state(parameters, each) for each in starts], atol=1e-6
    )


def test_a_sparse_replay_gives_the_same_states_as_a_full_one():
    parameters = MODEL.resolve({**WORLDS["overlapping"], "quorum": 0.99, "p_explore": 0.1})
    batch = one_run_each(parameters, starts_for("origin", parameters, 20))
    every = np.minimum(np.arange(600), MODEL.run(batch).steps[:, None])
    assert np.array_equal(states_at(batch, every[:, 5::37])[1], states_at(batch, every)[1][:, 5::37])


def test_a_journey_that_ends_exactly_at_the_radius_takes_another_step():
    parameters = MODEL.resolve({"agents": 2, "quorum": 0, "p_explore": 0})
    start = np.array([[twin.TO_HUB_RECRUIT, 0, 150, 0, 0, twin.OBSERVE, -1, 0, 0, 0]], float)
    # 26 moves reach 20 from the hub, the 27th arrives, and the next step begins to recruit.
    assert MODEL.run(one_run_each(parameters, start)).steps.tolist() == [28]


def test_a_start_at_quorum_ends_at_once_with_the_largest_then_the_first():
    parameters = MODEL.resolve({"agents": 5, "quorum": 0.2})
    starts = np.zeros((2, 5, 5))
    starts[:, :, 1] = [[0, 0, 1, 1, 1], [1, 1, 0, 0, 2]]
    assert MODEL.run(one_run_each(parameters, starts.reshape(2, -1))).outputs.tolist() == [[0, 0], [0, 1]]


def test_a_timeout_counts_as_max_steps_and_no_success():
    parameters = MODEL.resolve({"max_steps": 20})
    results = MODEL.run(one_run_each(parameters, starts_for("origin", parameters, 1)))
    assert (results.status.tolist(), results.outputs.tolist()) == ([Status.TIMED_OUT], [[20, 0]])


def test_a_run_does_not_depend_on_its_batch():
    one, other = MODEL.resolve({}), MODEL.resolve({"p_recruit": 0.5, "site_qualities": [1] * 9})
    starts = starts_for("random", one, 2)
    mixed = MODEL.run(Batch([one, other], starts, np.array([0, 0, 1]), np.array([7, 8, 9])), record=64)
    alone = [
        MODEL.run(Batch([parameters], start[None], np.array([0]), np.array([seed])), record=64)
        for parameters, start, seed in [(one, starts[0], 7), (one, starts[0], 8), (other, starts[1], 9)]
    ]
    assert np.array_equal(mixed.outputs, np.vstack([each.outputs for each in alone]))
    assert np.array_equal(mixed.trajectories.codes, np.hstack([each.trajectories.codes for each in alone]))


def test_results_change_only_with_the_version():
    """If this fails, stored runs are stale: raise HubSwarm.version, then pin the new figure."""
    digest, seeds = hashlib.sha256(), np.arange(50)
    for world in WORLDS.values():
        parameters = MODEL.resolve(world)
        random = MODEL.random_starts(parameters, seeds)
        extreme = MODEL.extreme_starts(parameters, seeds, seeds)
        starts = np.vstack([random, extreme, MODEL.perturbed_starts(parameters, random, seeds)])
        results = MODEL.run(one_run_each(parameters, starts), record=128)
        for array in (starts, results.outputs, results.trajectories.codes, results.trajectories.ends):
            digest.update(array.tobytes())
    assert (MODEL.version, digest.hexdigest()[:16]) == ("1", "147c8a65f0b6cf4d")
