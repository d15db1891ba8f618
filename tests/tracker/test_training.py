import json
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import skops.io
from playwright.sync_api import expect, sync_playwright
from release_snapshot import assert_released_keys, run_json_command
from safetensors.torch import load_file
from stand_in_gpu import DEVICE, StandIn

import tracker
from tracker.learn.gat import GAT
from tracker.sampling.conditions import CONDITIONS
from tracker.tracking.backend import Backend
from tracker.workspace import Workspace

SMALL = {"test_starts": 20, "epochs": 3}
BLEND = "trajectory:200,near_extremes:200"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A workspace, with an awkward name, in which two blends are trained."""
    folder = tmp_path_factory.mktemp("trained") / "my runs #1 100%41"
    blend = tracker.train(BLEND, workspace=folder, **SMALL)
    return folder, blend, tracker.train("random", starts=40, workspace=folder, **SMALL)


def test_it_learns_and_counts_its_cost(trained, rows):
    folder, first, second = trained
    assert list(first.f1) == list(first.f1_precise) == list(CONDITIONS)
    assert sum(first.f1_precise.values()) / 4 > 0.7
    behind = """
        SELECT count(*), sum(steps) FROM runs
        WHERE purpose = 'train' AND start_id IN (SELECT start_id FROM starts WHERE condition = 'random')
    """
    assert rows(behind, folder) == [(second.training_runs, second.training_steps)]
    assert second.runs_simulated == second.training_runs == 40 * 30
    assert rows("SELECT count(*) FROM runs WHERE purpose = 'scoring'", folder) == [(first.scoring_runs,)]


def test_what_is_logged(trained):
    folder, result, _ = trained
    with Backend(Workspace(folder)).client() as client:
        run = client.get_run(result.mlflow_run_id)
        curve = client.get_metric_history(result.mlflow_run_id, "loss/validation")
    assert run.info.run_name == f"{BLEND} gat"
    assert run.data.params["dataset_digest"] == result.dataset_digest
    assert result.dataset_digest in {each.dataset.digest for each in run.inputs.dataset_inputs}
    assert run.data.params["learner.epochs"] == "3"
    assert run.data.metrics["f1_precise/random"] == result.f1_precise["random"]
    assert run.data.metrics["training_steps"] == result.training_steps
    assert [point.step for point in curve] == [1, 2, 3]

    artifacts = folder / "artifacts" / result.mlflow_run_id / "artifacts"
    assert (artifacts / "confusion.png").read_bytes().startswith(b"\x89PNG")
    confusion = json.loads((artifacts / "scores.json").read_text())["precise"]["confusion"]["random"]
    assert sum(map(sum, confusion)) == 20
    network = json.loads((artifacts / "network.json").read_text())
    shape = len(network["features"]), network["settings"]["hidden_channels"], network["settings"]["heads"]
    GAT(*shape).load_state_dict(load_file(artifacts / "weights.safetensors"))
    assert [each.name for each in folder.parent.iterdir()] == [folder.name]


def test_compare_lists_the_best_first(trained, cli):
    folder, *results = trained
    runs = tracker.compare(workspace=folder).runs
    assert {run.mlflow_run_id: run.f1_precise for run in runs} == {
        each.mlflow_run_id: each.f1_precise for each in results
    }
    assert runs[0].mean_f1 > runs[1].mean_f1
    text = cli(f"compare --workspace '{folder}'").stdout
    assert all(result.name in text for result in results)
    assert f"ui --workspace '{folder}'" in text


def test_the_printed_link_shows_two_blends_side_by_side(trained):
    folder, *results = trained
    command = [Path(sys.executable).with_name("tracker"), "ui", "--workspace", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            link, hosts = ui.stdout.readline().strip(), set()
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium") or shutil.which("google-chrome")
                )
                page = browser.new_page()
                page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
                page.goto(link)
                names = page.get_by_role("row").filter(has_text="Run Name:").get_by_role("cell")
                expect(names).to_contain_text([result.name for result in results], timeout=60_000)
                # The table of metrics is no HTML table, so its row is found by height on the page.
                label = page.get_by_role("link", name="f1_precise/random")
                for result in results:
                    cells = page.get_by_text(f"{round(result.f1_precise['random'], 3):g}", exact=True)
                    expect(cells.first).to_be_visible()
                    heights = [cell.bounding_box()["y"] for cell in cells.all()]
                    assert pytest.approx(label.bounding_box()["y"], abs=20) in heights
                browser.close()
        finally:
            ui.terminate()
    assert hosts - {None} == {"127.0.0.1"}
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(link).port))


def test_a_copied_workspace_has_its_own_artifacts(trained, workspace):
    folder, result, _ = trained
    shutil.copytree(folder, workspace)
    (workspace / "artifacts" / result.mlflow_run_id / "artifacts" / "scores.json").unlink()
    with Backend(Workspace()).client() as client:
        names = {each.path for each in client.list_artifacts(result.mlflow_run_id)}
        assert names == {"answers.json", "confusion.png", "network.json", "weights.safetensors"}
        assert client.create_run("1").info.artifact_uri.startswith(workspace.as_uri())


def test_a_port_in_use_is_named(trained):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(tracker.TrackerError, match="in use"):
        tracker.ui(port=taken.getsockname()[1], workspace=trained[0])


@pytest.fixture
def stocked(trained, workspace):
    """The trained workspace's runs, without its MLflow database."""
    workspace.mkdir()
    shutil.copy(trained[0] / "tracker.duckdb", workspace)


def test_the_learner_seed_alone_changes_the_result(trained, stocked, cli):
    line = f"train --blend {BLEND} --test-starts 20 --epochs 3"
    same, other = (json.loads(cli(f"{line} --json --learner-seed {seed}").stdout) for seed in (0, 1))
    assert same["runs_simulated"] == other["runs_simulated"] == 0
    assert same["dataset_digest"] == other["dataset_digest"] == trained[1].dataset_digest
    assert same["f1_precise"] == trained[1].f1_precise != other["f1_precise"]


@pytest.mark.parametrize("arch", ["gat", "value"])
def test_a_gpu_trains_as_the_processor_does(arch, stocked, monkeypatch):
    monkeypatch.setattr("tracker.learn.gat_training._LEAST_EXAMPLES_AN_EPOCH", 1)
    monkeypatch.setattr("tracker.learn.value_training._LEAST_BATCHES_AN_EPOCH", 10)
    monkeypatch.setattr("torch.cpu.get_capabilities", dict)  # no bfloat16
    monkeypatch.setattr("tracker.training.run.find_gpu", lambda: DEVICE)
    options = {"blend": "random", "starts": 40, "arch": arch, "test_starts": 20, "epochs": 1}
    plain = tracker.train(**options, gpu=False)
    with StandIn() as gpu:
        moved = tracker.train(**options, gpu=True)
    assert (plain.device, moved.device) == ("cpu", DEVICE.type) and gpu.operations > 100
    assert moved.f1 == plain.f1


def test_the_paper_preset_and_a_deleted_experiment(stocked, cli):
    backend = Backend(Workspace())
    with backend.client() as client:
        client.delete_experiment(backend.experiment(client, "hub_swarm"))
    text = cli(
        "train --blend random --starts 20 --runs 2 --test-starts 20 --preset paper --no-precise"
    ).stdout
    assert "random gat-paper for 5 epochs" in text
    [run] = tracker.compare().runs
    assert (run.preset, run.f1_precise) == ("paper", None)


def test_a_training_cut_short_is_not_compared(stocked, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("tracker.learn.gat_training.train", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tracker.train(BLEND, **SMALL)
    assert tracker.compare().runs == []


def test_one_class_is_refused():
    with pytest.raises(tracker.TrackerError, match="Every start of random is fast"):
        tracker.train("random", starts=20, slow_threshold=1e6)


def test_a_labs_own_server(trained, stocked, workspace, monkeypatch, tmp_path):
    shutil.copy(trained[0] / "mlflow.db", tmp_path)
    with Backend(Workspace(tmp_path)).client() as client:
        client.delete_experiment("1")
        lab = client.create_experiment("lab", tags={"tracker.model": "hub_swarm"})
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db")  # a relative path must serve too
    with tracker.ui() as server:
        address = server.server.address
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address.replace("//", "//ada:secret42@"))
        result = tracker.train(BLEND, test_starts=20, epochs=1)
        assert [run.mlflow_run_id for run in tracker.compare().runs] == [result.mlflow_run_id]
        assert tracker.ui().link.startswith(f"{address}/#/experiments/{lab}/runs/{result.mlflow_run_id}")
        assert_released_keys("ui", run_json_command("ui"))
    assert not (workspace / "mlflow.db").exists()
    assert not any(b"secret42" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with pytest.raises(tracker.TrackerError, match="Check MLFLOW_TRACKING_URI") as refusal:
        tracker.train("random", workspace="unused")
    assert "secret" not in str(refusal.value)
    assert not Path("unused").exists()


def test_merging_brings_trainings_once(trained, tmp_path):
    before = tracker.compare(workspace=trained[0]).runs
    assert tracker.merge(trained[0]).trainings_added == len(before) > 0
    assert tracker.merge(trained[0]).trainings_added == 0
    copies = tracker.compare().runs
    assert [replace(each, mlflow_run_id="") for each in copies] == [
        replace(each, mlflow_run_id="") for each in before
    ]
    assert (checked := tracker.check(runs=0)).ok and checked.trainings == len(before)
    # Nor do they come back by way of a third workspace.
    shutil.copytree(trained[0], "copy")
    assert tracker.merge("tracker-workspace", workspace="copy").trainings_added == 0
    next(tmp_path.glob("tracker-workspace/artifacts/*/artifacts/weights.*")).write_bytes(b"cut short")
    assert "1 finished trainings or fits have lost their model" in tracker.check(runs=0).problems[0]


def test_trees_learn_from_the_same_runs_and_are_kept_without_a_pickle(trained, stocked, workspace):
    result = tracker.train(BLEND, arch="trees", test_starts=20)
    assert (result.runs_simulated, result.dataset_digest) == (0, trained[1].dataset_digest)
    assert result.f1_precise["trajectory"] > 0.85
    file = workspace / "artifacts" / result.mlflow_run_id / "artifacts" / "trees.skops"
    needed = skops.io.get_untrusted_types(file=file)
    assert all(name.startswith(("sklearn.", "numpy.", "functools.partial")) for name in needed)
    assert skops.io.load(file, trusted=needed).n_features_in_ == 54
