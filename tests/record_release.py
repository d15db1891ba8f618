"""Records the installed release as the fixture that `test_releases.py` opens.

Usage: python tests/record_release.py
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import chdir, closing, suppress
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from pyarrow import parquet
from release_snapshot import (
    FIT_METHODS,
    RELEASES_DIRECTORY,
    list_key_paths,
    predict_with_models,
    read_views,
    run_json_command,
)

import tracker
from tracker.studies.demonstration.run import DemonstrationStudy
from tracker.studies.sampling.run import SamplingStudy

WORKSPACE = Path("tracker-workspace")
FICTITIOUS_DIRECTORY = "/projects/example"
INPUT_FILES = {
    "model.py": (
        "from pathlib import Path\n\n\n"
        "def toss_coins(rng, bias=0.5):\n"
        '    return {"heads": rng.binomial(int(Path("flips.txt").read_text()), bias)}\n'
    ),
    "flips.txt": "100\n",
    "table.csv": "a,b\n1,2\n2,5\n3,7\n",
}
SWEEP_OPTIONS = {
    "fire": "forest --points 60",
    "sine": "wave --points 40",
    "arm": "arm --points 2 --design sobol",
    "schelling": "schelling --points 2 --design lhs",
    "hub_swarm": "swarm --points 2 --vary p_recruit=0.1:0.3 --design grid",
}
TRAINING_OPTIONS = "--blend random --starts 40 --runs 2 --test-starts 2 --window 8"
USER_SWEEP = "sweep coins --model model.py:toss_coins --vary bias=0:1 --points 5 --no-plot"
WRITING_COMMANDS = [
    "sample --condition informed_random --starts 4 --runs 2 --window 8",
    "simulate starts.csv --runs 3",
    "graph --blend trajectory --starts 4 --runs 2 --window 8",
    f"train --arch gat --epochs 1 {TRAINING_OPTIONS}",
    f"train --arch trees --epochs 5 {TRAINING_OPTIONS}",
    f"train --arch value --epochs 1 {TRAINING_OPTIONS}",
    *(
        f"sweep {SWEEP_OPTIONS.get(model.name, f'{model.name} --points 2')} --model {model.name} --no-plot"
        for model in tracker.models().models
    ),
    USER_SWEEP,
    "import table table.csv --input a --no-plot",
    "fit wave",
    *(
        f"fit forest --method {method}" + " --epochs 2" * (method in ("fm", "rm", "rm_fm", "variational"))
        for method in FIT_METHODS
    ),
    "invert forest --target burnt=0.5 --budget 4 --no-plot",
]
# These run in a copy of the workspace, so the fixture has nothing that they write.
OTHER_COMMANDS = [
    "predict starts.csv",
    "compare",
    "status",
    "models",
    "dataset",
    "dataset forest",
    "dataset table --format json",
    *(f"sql 'FROM {view} LIMIT 1'" for view in ("labels", "edges", "datasets")),
    "export exported",
    "check --runs 1",
    "simulate --runs 2 --shard 1/1",
    "merge",
    "prune --trajectories --dry-run",
]
# Each leaves its runs in `pending/`.
INTERRUPTED_COMMANDS = [
    "sample --condition random --split validation --starts 3 --runs 2 --window 8",
    f"{USER_SWEEP} --seed 1",
]


def write_input_files():
    for name, text in INPUT_FILES.items():
        Path(name).write_text(text)
    tracker.sample("random", split="test", starts=3, runs=1, workspace="scratch")
    query = "SELECT position AS start, unnest(agents, recursive := true) FROM starts ORDER BY ALL"
    tracker.sql(query, workspace="scratch").to_csv("starts.csv", index=False)
    shutil.rmtree("scratch")


def write_pending_runs():
    """Fail each commit, as a full disk does, so that the writer spools its runs."""
    for command in INTERRUPTED_COMMANDS:
        with (
            patch("tracker.store.deliveries.add_runs", side_effect=RuntimeError),
            patch("tracker.store.deliveries._next_load", return_value={}),
            suppress(RuntimeError),
        ):
            run_json_command(command)
    assert len(list(WORKSPACE.glob("pending/*.arrow"))) == len(INTERRUPTED_COMMANDS)


def write_views(output_directory):
    output_directory.mkdir(parents=True)
    for view, table in read_views(WORKSPACE).items():
        parquet.write_table(table, output_directory / f"{view}.parquet", compression="none")


def run_other_commands():
    """Return each command's JSON result. The tests of `replay`, `ui` and `study` check their keys."""
    results = {command: run_json_command(command) for command in OTHER_COMMANDS}
    run_id = run_json_command("simulate --runs 1")["results"][0]["first_run_id"]
    results["replay"] = run_json_command(f"replay {run_id} --frames 2")
    command = [Path(sys.executable).with_name("tracker"), "ui", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        results["ui"] = json.loads(process.stdout.readline())
        process.terminate()
    # A study takes minutes, and its nested keys depend on its size. It prints its result's fields.
    for name, result_class in (("sampling", SamplingStudy), ("demonstration", DemonstrationStudy)):
        results[f"study {name}"] = dict.fromkeys(field.name for field in fields(result_class))
    return results


def replace_absolute_paths(project_directory):
    with closing(sqlite3.connect(WORKSPACE / "mlflow.db", isolation_level=None)) as connection:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            connection.execute(
                f"UPDATE {table} SET {column} = replace({column}, ?, ?)",
                (str(project_directory), FICTITIOUS_DIRECTORY),
            )
        connection.execute("VACUUM")
    for path in project_directory.rglob("*"):
        assert path.is_dir() or bytes(project_directory.parent) not in path.read_bytes(), path


def clear_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def record_release(project_directory, output_directory):
    output_directory.mkdir()  # never overwrite an earlier release
    expected_directory = project_directory / "expected"
    with chdir(project_directory):
        write_input_files()
        results = {command: run_json_command(command) for command in WRITING_COMMANDS}
        write_pending_runs()
        write_views(expected_directory / "views")
        replace_absolute_paths(project_directory)
    with chdir(shutil.copytree(project_directory, project_directory.with_name("copy"))):
        assert tracker.check(runs=0).ok  # commits the pending runs
        write_views(expected_directory / "views_with_pending_runs")
        expected = {
            "predictions": predict_with_models(WORKSPACE),
            "comparison": run_json_command("compare"),
            "writing_commands": WRITING_COMMANDS,
            "other_commands": OTHER_COMMANDS,
        }
        (expected_directory / "snapshot.json").write_text(json.dumps(expected, indent=1))
        results |= run_other_commands()
    key_paths = {command: list_key_paths(result) for command, result in results.items()}
    lines = [f" {json.dumps(command)}: {json.dumps(paths)}" for command, paths in key_paths.items()]
    (output_directory / "json_keys.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    with tarfile.open(output_directory / "project.tar.xz", "w:xz") as archive:
        archive.add(project_directory, ".", filter=clear_owner)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory).resolve() / "project"
        directory.mkdir()
        record_release(directory, RELEASES_DIRECTORY.resolve() / version("tracker"))
