"""A workspace that a release wrote opens whole, and the release's JSON keys are still printed."""

import json
import tarfile
from pathlib import Path

import pytest
from pyarrow import parquet
from release_snapshot import (
    RELEASES_DIRECTORY,
    assert_released_keys,
    predict_with_models,
    read_views,
    run_json_command,
)

import tracker
from tracker.running.versions import edits_here
from tracker.store.database import Store
from tracker.tracking.backend import Backend
from tracker.workspace import Workspace

USER_MODEL = "model.py:toss_coins"


@pytest.fixture(params=sorted(path.name for path in RELEASES_DIRECTORY.iterdir()))
def snapshot(request):
    """Extract a recorded project into the working directory, and return what the release read from it."""
    with tarfile.open(RELEASES_DIRECTORY / request.param / "project.tar.xz") as archive:
        archive.extractall()
    return json.loads(Path("expected/snapshot.json").read_text())


def assert_views_equal(expected_directory):
    """Later releases may add columns."""
    for view, table in read_views(None).items():
        expected = parquet.read_table(f"{expected_directory}/{view}.parquet")
        assert len(expected) > 0
        assert table.select(expected.column_names).to_pylist() == expected.to_pylist(), view


def assert_contains(actual, expected, path=""):
    """Assert that two JSON values agree to float32 precision, apart from keys that only `actual` has."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        for index, (item, expected_item) in enumerate(zip(actual, expected, strict=True)):
            assert_contains(item, expected_item, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-4, abs=1e-6), path
    else:
        assert actual == expected, path


def test_every_view_is_unchanged_and_the_pending_runs_are_committed(snapshot):
    assert_views_equal("expected/views")
    assert tracker.status().runs_waiting > 0
    assert tracker.check(runs=0).problems == []
    assert tracker.status().runs_waiting == 0
    assert_views_equal("expected/views_with_pending_runs")
    assert_contains(run_json_command("compare"), snapshot["comparison"])


def test_every_run_of_a_built_in_model_replays_exactly(snapshot, rows):
    result = tracker.check(runs=100_000)
    [(run_count, model_count)] = rows(
        f"SELECT count(*), count(DISTINCT model) FROM runs WHERE model NOT IN ('imported', '{USER_MODEL}')"
    )
    assert (result.problems, result.runs_replayed, model_count) == ([], run_count, 10)


# scikit-learn warns of any model that another of its versions saved. The predictions are compared here.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_the_stored_models_predict_as_before(snapshot, workspace):
    assert_contains(predict_with_models(workspace), snapshot["predictions"])


def test_the_commands_reuse_the_built_in_runs_and_keep_their_json_and_mlflow_keys(snapshot, limit_fit_steps):
    def read_logged_runs():
        return Backend(Workspace()).search(100, "")

    released_runs = {run.info.run_name: run for run in read_logged_runs()}
    for command in snapshot["writing_commands"]:
        with limit_fit_steps(30):
            result = run_json_command(command)
        assert_released_keys(command, result)
        # A user's model has a new version under a new Python, and a new fit suggests other points.
        if USER_MODEL not in command and not command.startswith("invert"):
            assert result.get("runs_simulated", 0) == result.get("runs_added", 0) == 0, command
    for command in snapshot["other_commands"]:
        assert_released_keys(command, run_json_command(command))
    for run in read_logged_runs():
        released_run = released_runs[run.info.run_name]
        for kind in ("params", "metrics", "tags"):
            assert getattr(run.data, kind).keys() >= getattr(released_run.data, kind).keys()
        for name in ("dataset_digest", "rows_digest", "world_id", "fixed_parameters_id"):
            assert run.data.params.get(name) == released_run.data.params.get(name)


@pytest.mark.parametrize("snapshot", ["0.1.0"], indirect=True)
def test_a_users_model_gets_a_new_version_under_a_new_python_and_its_old_runs_stay(snapshot):
    old_dataset = tracker.dataset("coins").to_table()
    assert edits_here(Store(Workspace().store), USER_MODEL, tracker.dataset("coins").version) == []
    result = tracker.sweep("new", model=USER_MODEL, vary={"bias": (0, 1)}, points=5, workers=1, plot=False)
    assert result.runs_reused == 0 and "has changed: the package python (3.11 to 3.14). " in result.notes[0]
    assert tracker.sql("FROM coins")["heads"].tolist() == old_dataset["heads"].to_pylist()
    assert tracker.dataset("coins").to_table() == old_dataset and len(old_dataset) == 5
