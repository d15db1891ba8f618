import shutil

import pytest

import tracker


def cost(result):
    return result.runs_simulated, result.runs_reused, result.runs_replayed


@pytest.mark.parametrize("condition", ["trajectory", "random", "informed_random", "near_extremes"])
def test_a_repeat_simulates_nothing(condition):
    first, second = (tracker.sample(condition, starts=12) for _ in range(2))
    assert (first.runs_simulated, first.runs_reused) == (tracker.status().runs, 0)
    assert (second.runs_simulated, second.runs_replayed) == (0, 0)
    assert second.splits == first.splits
    assert tracker.status().runs_reused == second.runs_reused > 0


def test_more_runs_and_more_starts_top_up():
    few = tracker.sample("random", split="train", starts=10, runs=30)
    assert cost(tracker.sample("random", split="train", starts=10, runs=60)) == (300, 300, 0)
    assert cost(tracker.sample("random", split="train", starts=15, runs=60)) == (300, 600, 0)
    # A label uses its own replicates, whatever else has been stored since.
    assert tracker.sample("random", split="train", starts=10, runs=30).splits == few.splits


def test_informed_random_reuses_random():
    random = tracker.sample("random", starts=20)
    assert tracker.sample("informed_random", starts=20).runs_reused == random.runs_simulated


@pytest.mark.parametrize("change", [{"seed": 1}, {"parameters": {"p_recruit": 0.2}}, {"split": "test"}])
def test_nothing_is_reused_across_seeds_worlds_or_splits(change):
    options = {"split": "train", "starts": 5, "runs": 4}
    tracker.sample("random", **options)
    assert cost(tracker.sample("random", **options | change)) == (20, 0, 0)


def test_a_longer_window_replays_only_the_runs_that_were_cut_short(rows):
    options = {"split": "train", "starts": 20, "runs": 10}
    tracker.sample("near_extremes", window=100, **options)
    [(cut, total)] = rows("SELECT count(*) FILTER (steps > 100), count(*) FROM runs")
    assert 0 < cut < total
    assert cost(tracker.sample("near_extremes", window=300, **options)) == (0, total, cut)
    assert cost(tracker.sample("near_extremes", window=100, **options)) == (0, total, 0)
    assert tracker.status().trajectories == total


def test_holes_are_filled(edit_store, contents):
    tracker.sample("random", split="train", starts=6, runs=20)
    whole = contents()
    for table in ("_run", "_trajectory"):
        edit_store(f"DELETE FROM {table} WHERE replicate IN (0, 1, 7, 12, 13, 19)")
    assert cost(tracker.sample("random", split="train", starts=6, runs=20)) == (36, 84, 0)
    assert contents() == whole


@pytest.mark.parametrize(
    ("condition", "again"), [("random", {"starts": 4, "window": 500}), ("trajectory", {"starts": 8})]
)
def test_a_replay_that_ends_differently_is_refused(edit_store, contents, condition, again):
    tracker.sample(condition, split="train", starts=4, window=5)
    edit_store("UPDATE _run SET steps = steps + 1")
    before = contents()
    with pytest.raises(tracker.TrackerError, match="ended differently"):
        tracker.sample(condition, split="train", **again)
    assert contents()[:3] == before[:3]


def test_a_copied_workspace_keeps_its_runs(workspace):
    tracker.simulate(runs=5)
    shutil.copytree(workspace, "it's a #copy %20")
    assert cost(tracker.simulate(runs=5, workspace="it's a #copy %20")) == (0, 5, 0)
