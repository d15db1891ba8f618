from collections import Counter

import numpy as np
import pytest

import tracker
from tracker.cases import Cases, Stream
from tracker.running.session import StateSession
from tracker.sampling.blends import parse_blend
from tracker.sampling.conditions import CONDITIONS, draw
from tracker.sampling.datasets import build_dataset, request
from tracker.sampling.precise import precise_labels


def dataset(session, blend, split="train", starts=None, runs=None):
    return build_dataset(session, request(session, parse_blend(blend, split, starts), split, runs))


@pytest.mark.parametrize("condition", CONDITIONS)
def test_more_starts_keep_the_earlier_ones(condition):
    with StateSession("test", workspace="a") as one, StateSession("test", workspace="b") as other:
        few, many = draw(one, condition, "train", 13).cases, draw(other, condition, "train", 27).cases
        test = draw(one, condition, "test", 13).cases
    assert np.array_equal(few.starts, many.starts[: len(few)])
    assert len(set(few.ids) & set(test.ids)) <= 2  # the origin, or every agent observing


def test_trajectory_starts_are_states_of_runs_from_the_origin(rows):
    with StateSession("test") as session:
        starts = draw(session, "trajectory", "train", 300)
        origin = Cases.of(session.world, session.model.default_start(session.world.parameters)[None])
    lengths = rows("SELECT steps FROM runs WHERE purpose = 'train_origin' ORDER BY replicate")
    assert list(Counter(starts.families).values()) == [10] * len(lengths) == [10] * 30
    shares = []
    for replicate, (steps,) in enumerate(lengths):
        batch = origin.batch(Stream(0, "train_origin"), np.array([0]), np.array([replicate]))
        states = session.model.states_at(batch, np.array([steps]), np.arange(steps))[1]
        for start in starts.cases.starts[10 * replicate :][:10]:
            [matches] = np.nonzero((states == start).all(axis=1))
            shares.append(matches[0] / steps)
    assert np.quantile(shares, [0.25, 0.5, 0.75]) == pytest.approx([0.25, 0.5, 0.75], abs=0.1)


def test_each_start_that_is_slow_over_30_runs_gets_five_copies(rows):
    tracker.sample("informed_random", split="test", starts=40)
    families = rows(
        """
        SELECT (SELECT avg(steps) > 400 FROM runs r WHERE r.start_id = s.start_id AND replicate < 30),
               (SELECT count(*) FROM starts c WHERE c.family = s.family AND is_copy)
        FROM starts s WHERE condition = 'random'
        """
    )
    assert len(families) == 40
    assert set(families) == {(True, 5), (False, 0)}


def test_other_worlds_take_the_median_of_random_as_their_threshold(rows):
    world = {"parameters": {"agents": 4, "p_explore": 0.2}, "split": "train"}
    assert tracker.sample("random", **world).slow_threshold is None
    threshold = tracker.sample("informed_random", starts=3, **world).slow_threshold
    means = "SELECT mean_time FROM labels JOIN starts USING (start_id) WHERE condition = 'random'"
    assert len(rows(means)) == 1000
    assert threshold == np.median(rows(means))
    given = tracker.sample("informed_random", starts=3, slow_threshold=1e6, **world)
    assert (given.slow_threshold, given.starts) == (1e6, 3)


def test_a_blend_has_its_counts_however_it_is_typed(rows):
    with StateSession("test") as session:
        one = dataset(session, "trajectory:20,informed_random:21", runs=2)
        other = dataset(session, "Informed-Random: 21, trajectory:20", runs=2)
        longer = dataset(session, one.name, runs=3)
    assert (len(one.cases), one.name) == (41, "trajectory:20,informed_random:21")
    assert one.digest == other.digest != longer.digest
    assert rows("SELECT count(*) FROM starts WHERE is_copy") == [(10,)]


def test_a_blend_is_filled_with_originals_when_few_are_slow():
    with StateSession("test", slow_threshold=1e6) as session:
        assert len(set(dataset(session, "informed_random:9", runs=1).families)) == 9


def test_the_named_blends():
    assert parse_blend("Combined-2", "train").counts == {"trajectory": 1500, "near_extremes": 1500}
    assert parse_blend("combined3", "train").counts["informed_random"] == 334


def test_precise_labels_stop_at_the_first_clear_round(rows):
    with StateSession("test") as session:
        test = dataset(session, "random", "test", starts=25)
        [slow], total = precise_labels(session, [test])
    needed = []
    for case_id, label in zip(test.cases.ids, slow, strict=True):
        query = (
            f"SELECT steps FROM runs WHERE purpose = 'scoring' AND start_id = {case_id} ORDER BY replicate"
        )
        steps = np.ravel(rows(query))
        rounds = [steps[:k] for k in 60 * 2 ** np.arange(9) if k <= len(steps)]
        clear = [abs(each.mean() - 400) > 3 * each.std(ddof=1) / np.sqrt(len(each)) for each in rounds]
        assert not any(clear[:-1])
        assert clear[-1] or len(steps) == 15_360
        assert label == (steps.mean() > 400)
        needed.append(len(steps))
    assert total == sum(needed)
    assert len(set(needed)) > 3
    assert tracker.status().trajectories == 25 * 60


def test_the_labels_view_matches_the_runs(rows):
    tracker.simulate(runs=50, parameters={"max_steps": 500})
    [result] = tracker.simulate(runs=20, parameters={"max_steps": 500}).results
    query = "SELECT steps, outputs['success'], status = 'timed_out' FROM runs WHERE replicate < 20"
    steps, success, timed_out = np.array(rows(query)).T
    expected = pytest.approx((steps.mean(), steps.std(ddof=1), success.mean(), timed_out.sum()))
    assert (result.mean_time, result.sd_time, result.success_rate, result.timeouts) == expected
    assert rows("SELECT mean_time, sd_time, success_rate, timeouts FROM labels WHERE runs = 20") == [expected]
    assert result.outputs == pytest.approx({"time": steps.mean(), "success": success.mean()})


def test_a_label_is_listed_once_for_each_threshold(rows):
    options = {"split": "train", "starts": 1, "parameters": {"agents": 4}}
    for thresholds, listed in [([None, None], [None]), ([5, None, 5, 9], [5, 9])]:
        for threshold in thresholds:
            tracker.sample("random", slow_threshold=threshold, **options)
        assert rows("SELECT slow_threshold FROM labels ORDER BY ALL") == [(each,) for each in listed]


def test_it_says_when_most_runs_time_out(caplog):
    tracker.simulate()
    assert not caplog.text
    tracker.simulate(parameters={"max_steps": 50})
    assert "most runs timed out (100%)" in caplog.text
