"""Reads what a release promises to keep: its JSON keys, its views and its models' predictions.

`record_release.py` calls these functions in the release, and `test_releases.py` in the current code.
"""

import json
import shlex
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

import tracker
from tracker.cli import app

RELEASES_DIRECTORY = Path(__file__).parent / "releases"
VIEWS = ("runs", "starts", "labels", "edges", "datasets", "candidates")
FIT_METHODS = ("default", "fm", "rm", "rm_fm", "variational", "amf+", "nearest", "random")


def run_json_command(command):
    result = CliRunner().invoke(app, [*shlex.split(command), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def list_key_paths(value, prefix=""):
    """Return the sorted paths of all keys in a JSON value, such as `results[].mean_time`."""
    paths = set()
    if isinstance(value, dict):
        for key, child in value.items():
            path = f"{prefix}.{key}" if prefix else key
            paths.update([path, *list_key_paths(child, path)])
    elif isinstance(value, list):
        for child in value:
            paths.update(list_key_paths(child, f"{prefix}[]"))
    return sorted(paths)


def assert_released_keys(command, result):
    """Assert that the JSON `result` has every key that a release printed for `command`."""
    snapshots = [json.loads(path.read_text()) for path in RELEASES_DIRECTORY.glob("*/json_keys.json")]
    released_paths = {path for snapshot in snapshots for path in snapshot.get(command, [])}
    assert released_paths, f"No release has a snapshot of {command!r}."
    missing_paths = released_paths.difference(list_key_paths(result))
    assert not missing_paths, f"{command!r} no longer prints {sorted(missing_paths)}."


def read_views(workspace):
    return {view: tracker.sql_table(f"FROM {view} ORDER BY ALL", workspace=workspace) for view in VIEWS}


def predict_with_gat(artifact_directory):
    """Return the logits of a logged GAT for two sub-graphs of a fixed cycle of six nodes."""
    import torch
    from safetensors.torch import load_file

    from tracker.learn.gat import GAT

    description = json.loads((artifact_directory / "network.json").read_text())
    feature_count, settings = len(description["features"]), description["settings"]
    network = GAT(feature_count, settings["hidden_channels"], settings["heads"])
    network.load_state_dict(load_file(artifact_directory / "weights.safetensors"))
    edges = [((target + offset) % 6, target) for target in range(6) for offset in (0, 1, 2)]
    with torch.no_grad():
        return network(
            torch.from_numpy(make_features(6, feature_count)),
            torch.tensor(edges).T.contiguous(),
            torch.from_numpy(make_features(len(edges), 2)),
            torch.tensor([0, 3]),
        ).tolist()


def predict_with_trees(artifact_directory):
    import skops.io

    path = artifact_directory / "trees.skops"
    trees = skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
    return trees.predict(make_features(20, trees.n_features_in_)).tolist()


def make_features(row_count, column_count):
    """Return fixed values in [0, 1) that do not depend on a library's random number generator."""
    values = np.arange(row_count * column_count) * 37 % 101 / 101
    return values.reshape(row_count, column_count).astype(np.float32)


def predict_with_models(workspace):
    """Return the predictions of each training and fit in a recorded workspace, with the fits' run ids."""
    artifact_directories = {
        run.arch: workspace / "artifacts" / run.mlflow_run_id / "artifacts"
        for run in tracker.compare(workspace=workspace).runs
    }
    predictions = {
        "gat": predict_with_gat(artifact_directories["gat"]),
        "trees": predict_with_trees(artifact_directories["trees"]),
        "value": tracker.predict("starts.csv", workspace=workspace).to_frame().to_dict("list"),
    }
    inversions = [("forest", 0.5, method) for method in FIT_METHODS] + [("wave", 0.5, "default")]
    for dataset, target, method in inversions:
        result = tracker.invert(dataset, target, method=method, plot=False, workspace=workspace)
        predictions[f"{dataset} {method}"] = {
            "mlflow_run_id": result.mlflow_run_id,
            "candidates": json.loads(result.to_frame().to_json(orient="records", double_precision=15)),
        }
    return predictions
