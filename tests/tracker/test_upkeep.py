import csv
import json
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from typer.testing import CliRunner

import tracker
from tracker.cli import app

MODEL = "def run(x=0.5, rule='a', rng=None):\n    return {{'=y': x + {} * rng.random()}}"


@pytest.fixture(scope="module")
def template_workspace(tmp_path_factory):
    directory = tmp_path_factory.mktemp("template")
    tracker.graph("random", starts=4, runs=5, workspace=directory)
    tracker.sweep("wave", model="sine", points=5, plot=False, workspace=directory)
    return directory


@pytest.fixture
def stocked(template_workspace, workspace):
    shutil.copytree(template_workspace, workspace)


def test_a_sound_store_passes_and_all_of_a_small_one_is_replayed(stocked, cli):
    result = cli("check --runs 100 --json")
    assert result.exit_code == 0
    assert json.loads(result.stdout).items() >= {"ok": True, "runs": 25, "runs_replayed": 25}.items()


@pytest.mark.parametrize(
    ("harm", "found"),
    [
        ("UPDATE _run SET outputs = [9] WHERE len(outputs) = 1", "5 of 5 replayed runs of sine differ"),
        (
            "UPDATE _trajectory SET states = repeat('x'::BLOB, octet_length(states)) WHERE replicate = 1",
            "4 of 20",
        ),
        ("INSERT INTO _run FROM _run LIMIT 2", "2 rows of _run are stored twice"),
        ("DELETE FROM _run WHERE replicate = 4", "4 trajectories have no run"),
        ("DELETE FROM _run WHERE len(outputs) = 1", "5 runs of datasets are missing"),
        ("DELETE FROM _case WHERE len(start) = 0", "5 runs have no start"),
        ("DELETE FROM _edge WHERE low = 0", "1 graphs lack"),
    ],
)
def test_harm_is_found(stocked, cli, edit_store, harm, found):
    edit_store(harm)
    result = cli("check --runs 100")
    assert result.exit_code == 1 and found in result.stdout


def test_a_flipped_byte_is_found(stocked, workspace):
    path = workspace / "tracker.duckdb"
    with duckdb.connect(path, read_only=True) as connection:
        [(block,)] = connection.sql("SELECT max(block_id) FROM pragma_storage_info('_trajectory')").fetchall()
    content = bytearray(path.read_bytes())
    content[3 * 4096 + block * 2**18 + 100] ^= 1
    path.write_bytes(content)
    assert "checksum" in tracker.check().problems[0]


def test_a_users_model_is_replayed_only_when_named_and_unchanged():
    Path("m.py").write_text(MODEL.format(1))
    tracker.simulate(model="m.py:run", runs=6)
    assert list(tracker.check().not_replayed.values()) == ["6 runs: add --model m.py:run"]
    assert (result := tracker.check(model="m.py:run", runs=4)).ok and result.runs_replayed == 4
    Path("m.py").write_text(MODEL.format(2))
    with pytest.raises(tracker.TrackerError, match="as it is now"):
        tracker.check(model="m.py:run")


def test_every_view_is_exported_as_it_is_stored(stocked, rows):
    for ending, read in [("parquet", pd.read_parquet), ("csv", pd.read_csv)]:
        files = tracker.export("out", format=ending).files
        assert {Path(path).stem: len(read(path)) for path in files} == {
            view: rows(f"SELECT count(*) FROM {view}")[0][0]
            for view in ("runs", "starts", "labels", "edges", "datasets", "candidates")
        }
        runs = read(f"out/runs.{ending}").query("model == 'hub_swarm'").sort_values("run_id")
        assert list(zip(runs["run_id"], runs["outputs.time"], strict=True)) == rows(
            "SELECT run_id, steps FROM runs WHERE model = 'hub_swarm' ORDER BY ALL"
        )
    assert tracker.export("none.csv", query="FROM runs WHERE false").files == {"none.csv": 0}
    assert "run_id" in Path("none.csv").read_text()


def test_users_text_stays_text_in_a_spreadsheet_and_is_exact_in_parquet():
    texts = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", 'a,"b"\n=c', "é"]
    table = pd.DataFrame({"@rule": texts, "'; DROP TABLE _run; --\"": range(-3, 4)})
    tracker.import_runs("=d", table, inputs=[table.columns[0]], outputs=[table.columns[1]], plot=False)
    tracker.export("out", format="csv")
    tracker.export("out/one.csv", dataset="=d")
    cells = {
        cell for path in Path("out").iterdir() for row in csv.reader(path.open(newline="")) for cell in row
    }
    assert {"'=d", "'@rule", "'=1+1", "é", 'a,"b"\n=c'} <= cells
    assert {cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))} == {"-3", "-2", "-1"}
    tracker.export("one.parquet", dataset="=d")
    assert pd.read_parquet("one.parquet")["@rule"][0] == "=1+1"


@pytest.mark.parametrize(
    "options", [{"query": "DELETE FROM _run"}, {"query": "SELECT error('late') FROM runs"}, {"view": "_run"}]
)
def test_an_export_that_fails_leaves_the_old_file(stocked, options, tmp_path):
    Path("out.csv").write_text("old")
    with pytest.raises(tracker.TrackerError):
        tracker.export("out.csv", **options)
    assert Path("out.csv").read_text() == "old" and not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(("answer", "graphs"), [("", 1), ("n\n", 1), ("Y\n", 0)])
def test_prune_shows_and_asks_and_by_default_keeps_every_run(stocked, contents, answer, graphs):
    before = contents()
    assert "1 graph," in CliRunner().invoke(app, ["prune"], input=answer).stdout
    assert (tracker.status().graphs, contents()) == (graphs, before)


def test_pruned_trajectories_give_their_space_back_and_return_when_needed(contents, workspace):
    graph = tracker.graph("random", starts=300)
    before, size = contents(), tracker.status().store_bytes
    freed = tracker.prune(trajectories=True, yes=True).bytes_freed
    assert freed == size - (workspace / "tracker.duckdb").stat().st_size > size / 2
    again = tracker.graph("random", starts=300)
    assert (again.runs_simulated, again.runs_replayed, again.edges) == (0, 9000, graph.edges)
    assert contents() == before


def test_trajectories_that_could_not_be_replayed_stay(stocked, edit_store):
    edit_store("INSERT INTO _version VALUES ('1', 'hub_swarm', 0, [], ['time'], true, true, now(), NULL)")
    assert tracker.prune(trajectories=True, yes=True).removal.trajectories == 0
    assert tracker.status().trajectories == 20


def test_an_old_version_is_one_that_is_neither_in_use_nor_in_a_dataset(edit_store):
    def use(number):
        Path("m.py").write_text(MODEL.format(number))
        return tracker.simulate(model="m.py:run", runs=number)

    def doomed(**options):
        return sorted(each.runs for each in tracker.prune(old_versions=True, **options).removal.versions)

    use(1)
    tracker.sweep("kept", model="m.py:run", vary={"x": (0, 1)}, points=10, plot=False)
    use(2), use(3), use(2)
    tracker.simulate(runs=7)
    assert tracker.prune(yes=True).removal.versions == []
    assert (doomed(), doomed(forget=["kept"]), tracker.status().runs) == ([3], [3, 11], 23)
    assert doomed(yes=True) == [3] and tracker.status().runs == 20
    assert tracker.check(runs=0).ok and use(2).runs_reused == 2 and use(3).runs_simulated == 3


def test_prune_removes_no_more_than_it_showed(stocked):
    with pytest.raises(tracker.TrackerError, match="has changed"):
        tracker.prune(trajectories=True, yes=lambda _: bool(tracker.sample("random", starts=5)))
    assert tracker.status().graphs == 1
