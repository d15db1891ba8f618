import json
import shutil
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tracker

STARTS = pd.DataFrame(
    {"start": [0, 0, 1, 1, 2, 2, 3, 3, 3], "state": ["observe", "explore"] * 2 + ["explore"] * 5}
)
REQUESTS = st.one_of(
    st.builds(
        dict,
        call=st.just("sample"),
        condition=st.sampled_from(["trajectory", "random", "informed_random", "near_extremes"]),
        split=st.just("train"),
        starts=st.integers(1, 25),
        runs=st.integers(1, 40),
        window=st.sampled_from([20, 128, 300]),
    ),
    st.builds(dict, call=st.just("simulate"), runs=st.integers(1, 40)),
    st.builds(
        dict,
        call=st.just("sweep"),
        name=st.sampled_from("ab"),
        model=st.just("sine"),
        vary=st.sampled_from([{"x": (0, 1)}, {"x": [0.1, 0.7]}]),
        points=st.integers(1, 20),
        runs=st.integers(1, 3),
        plot=st.just(False),
    ),
)


def do(request, **options):
    keywords = {**request, **options}
    return getattr(tracker, keywords.pop("call"))(**keywords)


@settings(max_examples=5)
@given(st.lists(REQUESTS, min_size=3, max_size=4), st.randoms())
def test_any_order_of_commands_and_number_of_workers_stores_the_same(contents, requests, random):
    one, other = mkdtemp(dir="."), mkdtemp(dir=".")
    for each in requests:
        do(each, workspace=one, workers=1)
    for each in random.sample(requests, len(requests))[::-1]:
        do(each, workspace=other, workers=2)
    assert contents(one) == contents(other)


@settings(max_examples=5)
@given(st.lists(REQUESTS, min_size=2, max_size=3, unique_by=repr), st.randoms())
def test_merging_in_any_order_and_again_is_as_if_all_ran_in_one_place(contents, rows, requests, random):
    whole, merged, *parts = (mkdtemp(dir=".") for _ in range(2 + len(requests)))
    for each, part in zip(requests, parts, strict=True):
        do(each, workspace=whole)
        do(each, workspace=part)
    tracker.merge(random.sample(parts, len(parts)), workspace=merged)
    once = (
        contents(merged),
        rows("FROM _dataset ORDER BY name", merged),
        tracker.status(workspace=merged).runs_reused,
    )
    again = tracker.merge(parts, workspace=merged)
    assert (again.runs_added, again.renamed) == (0, {})
    assert once == (
        contents(merged),
        rows("FROM _dataset ORDER BY name", merged),
        tracker.status(workspace=merged).runs_reused,
    )
    assert contents(merged) == contents(whole)
    latest = "SELECT name, id FROM _dataset WHERE name IN ('a', 'b') ORDER BY name"
    assert rows(latest, merged) == rows(latest, whole)


@pytest.mark.parametrize(
    "request_",
    [
        {"call": "sample", "condition": "informed_random", "starts": 10, "split": "test"},
        {"call": "sample", "condition": "trajectory", "starts": 45, "split": "train"},
        {"call": "sample", "condition": "near_extremes", "starts": 2},
        {"call": "simulate", "runs": 10},
        {"call": "simulate", "starts": STARTS, "runs": 2},
        {
            "call": "sweep",
            "name": "d",
            "model": "sine",
            "vary": {"x": [0.1, 0.7]},
            "points": 11,
            "runs": 2,
            "plot": False,
        },
    ],
    ids=lambda each: each.get("condition", each["call"]),
)
def test_three_shards_share_the_runs_and_merge_into_the_whole(request_, contents):
    whole = do(request_, workspace="whole").runs_simulated
    shares = [do(request_, shard=f"{number}/3").runs_simulated for number in (0, 1, 2)]
    assert sum(shares) == whole > max(shares)
    assert tracker.status().runs == 0 and tracker.merge().runs_added == whole
    assert contents() == contents("whole")


def test_an_original_stays_with_its_copies(rows):
    for number in (1, 2):
        tracker.sample(
            "informed_random", starts=12, split="train", runs=1, shard=(number, 2), workspace=f"s{number}"
        )
    families = """
        SELECT family, bool_or(NOT is_copy), count(*) FROM starts
        WHERE condition = 'informed_random' GROUP BY ALL
        """
    found = rows(families, "s1") + rows(families, "s2")
    assert sorted(family for family, *_ in found) == list(range(12))
    assert {each[1:] for each in found} == {(True, 1), (True, 6)}


def test_a_dataset_is_whole_only_when_every_shard_is_in(cli, caplog):
    Path("m.py").write_text("def run(x=0.5, rng=None):\n    return {'y': x + rng.random()}")
    line = "sweep d --model m.py:run --vary x=0:1 --points 10 --no-plot"
    assert " merge`" in cli(f"{line} --shard 1/2").stdout
    assert "d still lacks 5 points" in cli("merge").stdout and "such as 2/2" in caplog.text
    assert tracker.dataset("d").runs == 5 and "lacks 5 points" in caplog.text
    cli(f"{line} --shard 2/2")
    assert json.loads(cli("merge --json").stdout)["points_missing"] == {}
    cli(f"{line} --workspace whole")
    assert tracker.dataset("d").to_table() == tracker.dataset("d", workspace="whole").to_table()
    assert "Simulated 0 runs" in cli(line).stdout


@pytest.mark.parametrize("text", ["3/2", "1", "1/0", "-1/2", "a/b", "1/99999"])
def test_a_bad_shard_is_refused(text, workspace):
    with pytest.raises(tracker.TrackerError, match="Give I/N"):
        tracker.simulate(shard=text)
    assert not workspace.exists()


def test_two_results_for_one_run_are_reported_and_not_chosen_between(cli, contents, edit_store, rows):
    tracker.sample("random", split="train", starts=2, runs=3, window=5)
    tracker.sample("random", split="train", starts=2, runs=5, workspace="other")
    edit_store("UPDATE _run SET steps = steps + 1 WHERE replicate = 1", "other")
    before, [(run,), _] = contents(), rows("SELECT run_id FROM runs WHERE replicate = 1")
    refusal = cli("merge other")
    assert (
        refusal.exit_code == 1 and "2 of its runs conflict" in refusal.stderr and str(run) in refusal.stderr
    )
    assert contents() == before
    result = tracker.merge("other", keep_stored=True)
    assert (result.runs_added, result.conflicts) == (4, 2)
    assert all(each.offered["steps"] == each.stored["steps"] + 1 for each in result.first_conflicts)
    assert tracker.check().ok


def test_outputs_that_differ_only_in_order_or_in_the_last_digit_conflict(edit_store):
    tracker.simulate(runs=2)
    shutil.copytree("tracker-workspace", "other")
    edit_store("UPDATE _run SET outputs = list_reverse(outputs) WHERE replicate = 0", "other")
    edit_store(
        "UPDATE _run SET outputs = [outputs[1], nextafter(outputs[2], 9)] WHERE replicate = 1", "other"
    )
    assert tracker.merge("other", keep_stored=True).conflicts == 2


def test_a_finished_run_replaces_a_failure_whichever_way_they_merge(contents, edit_store):
    tracker.simulate(runs=4, workspace="good")
    for name in ("bad", "worse"):
        shutil.copytree("good", name)
        edit_store("UPDATE _run SET status = 2, message = 'crashed' WHERE replicate = 2", name)
    assert tracker.merge("good", workspace="bad").failures_replaced == 1
    assert tracker.merge("worse", workspace="good").runs_added == 0
    assert contents("good") == contents("bad") != contents("worse")


def test_one_version_that_read_different_data_is_reported():
    Path("m.py").write_text("def run(x=0):\n    return float(open('late.txt').read()) if x else 0")
    for x, folder in enumerate(["a", "b"], start=1):
        Path("late.txt").write_text(str(x))
        tracker.simulate(model="m.py:run", runs=1, workspace=folder)
        tracker.simulate(model="m.py:run", runs=1, parameters={"x": x}, workspace=folder)
    with pytest.raises(tracker.TrackerError, match=r"late\.txt different"):
        tracker.merge("a", "b")
    assert tracker.merge("b", keep_stored=True).runs_added == 0 and tracker.check(runs=0).ok


def test_two_datasets_of_one_name_both_stay():
    for folder, points in [("old", 3), ("new", 4)]:
        tracker.sweep("d", model="sine", points=points, plot=False, workspace=folder)
    [(name, older)] = tracker.merge("new", "old").renamed.items()
    assert (tracker.dataset(name).points, tracker.dataset(older).points) == (4, 3)


def test_what_is_no_workspace_is_refused_before_any_is_merged(workspace):
    tracker.simulate(runs=1, workspace="a")
    with pytest.raises(tracker.TrackerError, match="no workspace at nowhere"):
        tracker.merge("a", "nowhere")
    assert not workspace.exists()
