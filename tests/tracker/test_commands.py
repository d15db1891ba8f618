import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from processes import started

import tracker

ROOT = Path(__file__).parents[2]
FILES = {
    "broken.toml": b"agents = = 3",
    "unknown.toml": b"agnets = 3",
    "switch.toml": b"quorum = false",
    "broken.csv": b"state\nobserve\ndance\n",
    "binary.csv": b"\xff\xfe\x00\x01",
}
BAD_INPUT = {
    "sample --condition informed": "Choose from: trajectory",
    "sample --condition random --split tset": "Did you mean test",
    "sample --condition random --starts 0": "starts cannot be 0",
    "sample --condition random --runs -1": "runs cannot be -1",
    "sample --condition random --starts 1000000 --runs 1000": "past the limit",
    "sample --condition informed_random --starts 900000": "with its copies",
    "sample --condition random --starts 100000 --set agents=10000": "past the limit",
    "sample --condition random --window 5000": "window cannot be",
    "sample --condition random --slow-threshold nan": "slow_threshold cannot be",
    "sample --condition random --set quorum=0 --set agents=300": "Raise quorum",
    "simulate --workers 0": "workers cannot be",
    "simulate --seed -1": "seed cannot be",
    "simulate --model ants": "Unknown model",
    "simulate --set agents": "name=value",
    "simulate --set agent=5": "Did you mean agents",
    "simulate --set agents=1": "greater than or equal to 2",
    "simulate --set agents=2.5": "integer",
    "simulate --set agents=1000000000000": "less than or equal to 10000",
    "simulate --set agents=10000 --set max_steps=1000000": "past the limit",
    "simulate --set p_explore=nan": "p_explore cannot be",
    "simulate --set quorum=1": "less than 1",
    "simulate --set speed=40": "below twice the radius",
    "simulate --set site_distance=39": "twice the radius",
    "simulate --set site_qualities=0,0": "above 0",
    "simulate --set site_qualities=": "at least 1",
    "simulate --set site_qualities=0.5,2": "less than or equal to 1",
    "simulate --set site_positions=100,0": "one x,y for each quality",
    "simulate --set site_positions=100,0,5": "odd count",
    "simulate --set give_up=never": "'paper' or 'authors'",
    "simulate --config broken.toml": "not valid TOML",
    "simulate --config unknown.toml": "Did you mean agents",
    "simulate --config switch.toml": "not a switch",
    "simulate --config absent.toml": "Cannot read absent.toml",
    "simulate broken.csv": "line 3",
    "simulate binary.csv": "not UTF-8",
    "simulate .": "Cannot read",
    "simulate --workspace broken.csv": "is a file",
    "simulate --workspace why?": "question mark",
    "graph --blend combined4": "Unknown blend",
    "graph --blend adaptive": "only `train`",
    "graph --blend random:ten": "no whole count",
    "graph --blend random:5,random:6": "twice",
    "graph --blend combined2 --starts 5": "sets its own counts",
    "graph --blend random --export g.png": ".graphml or .parquet",
    "graph --blend random --export absent/g.graphml": "no folder absent",
    "train --blend random --arch mlp": "Unknown arch",
    "train --blend random --preset papers": "Did you mean paper",
    "train --blend random:5": "too small",
    "train --blend random --epochs 0": "epochs cannot be",
    "train --blend random --test-starts 0": "test_starts cannot be",
    "train": "Name a blend",
    "train --blend random --arch value --preset paper": "Unknown preset of value",
    "train --blend random --arch value --starts 1000000": "at most 10,000,000 runs",
    "train --blend combined3 --budget 5M": "cannot take budget",
    "train --blend adaptive --budget lots": "budget cannot be",
    "train --blend adaptive --budget 2,5M": "budget cannot be",
    "train --blend adaptive --starts 50": "budget sets the number",
    "train --vary agents=5:50": "use --arch value",
    "train --arch value --blend random --vary agents=5:50": "cannot take vary",
    "train --arch value --vary agents": "name=low:high",
    "train --arch value --vary agents=50:5": "two rising numbers",
    "train --arch value --vary agents=1:5": "greater than or equal to 2",
    "train --arch value --vary agent=5:9": "Did you mean agents",
    "train --arch value --vary give_up=0:1": "not a number",
    "train --arch value --vary radius=10:60 --vary site_distance=100:200": "twice the radius",
    "predict": "tracker train --arch value",
    "predict broken.csv": "line 3",
    'predict --run "\' OR 1"': "No finished training",
    "replay 1.5e18": "not a run's id",
    "replay 1 --out run.mp4": "ends in .gif",
    "replay 1": "no workspace",
    "study samplng": "Did you mean sampling",
    "study sampling --out report.pdf": "ends in .html",
    "ui": "Nothing has been trained",
    "sql 'SELECT 1'": "no workspace",
    "sql 'SELECT 1' --format xml": "Unknown format",
}


@pytest.mark.parametrize(("line", "message"), BAD_INPUT.items())
def test_bad_input_gets_one_message_and_stores_nothing(line, message, cli, workspace):
    for name, content in FILES.items():
        Path(name).write_bytes(content)
    result = cli(line)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.count("\n") == 1
    assert message in result.stderr
    assert not workspace.exists()


@pytest.mark.parametrize(
    ("line", "keys", "words"),
    [
        (
            "sample --condition Near-Extremes --starts 3",
            {"starts", "runs_simulated", "runs_reused"},
            "reused 270",
        ),
        ("simulate --runs 1", {"runs_simulated", "runs_reused", "results"}, "Simulated 0 runs and reused 1."),
        ("graph --blend random:3", {"nodes", "edges", "mean_degree"}, "mean degree"),
        ("status", {"runs"}, "No runs are stored"),
        ("compare", {"runs"}, "Nothing has been trained"),
    ],
)
def test_commands_answer_in_json_and_in_words(line, keys, words, cli):
    assert keys <= json.loads(cli(f"{line} --json").stdout, parse_constant=pytest.fail).keys()
    assert words in cli(line).stdout


@pytest.mark.parametrize("heading", ["", "[parameters]\n"])
def test_set_wins_over_the_config_file(cli, heading):
    Path("world.toml").write_text(f"{heading}p_recruit = 0.5\nsite_qualities = [1, 0.5]\n", "utf-8-sig")
    [result] = json.loads(cli("simulate --config world.toml --set P-Recruit=0.25 --json").stdout)["results"]
    assert result["world"] == "site_qualities=[1,0.5] p_recruit=0.25"


def test_the_workspace_is_the_option_else_the_variable(cli, monkeypatch, workspace):
    monkeypatch.setenv("TRACKER_WORKSPACE", "variable")
    cli("simulate --runs 2")
    cli("simulate --runs 3 --workspace option")
    assert [tracker.status(workspace=each).runs for each in ("variable", "option", workspace)] == [2, 3, 0]
    assert "Reuse has saved 0 runs" in cli("status").stdout


def test_sql_keeps_text_as_text_and_numbers_as_numbers(cli):
    cli("simulate --runs 2")
    query = """sql "SELECT '=1+1' a, '[red]$x :y' b, -1.5 c, sum(1) d, 'nan'::DOUBLE e FROM runs" """
    assert cli(query + "--format csv").stdout == '"a","b","c","d","e"\n"\'=1+1","[red]$x :y",-1.5,2,\n'
    assert (
        cli(query + "--json").stdout
        == '{"rows": [{"a": "=1+1", "b": "[red]$x :y", "c": -1.5, "d": 2, "e": null}]}\n'
    )
    assert "[red]$x :y" in cli(query).stdout
    assert json.loads(cli("sql 'FROM runs' --json").stdout)["rows"][0]["outputs"].keys() == {
        "time",
        "success",
    }
    assert "The views are" in cli("sql 'FROM rnus'").stderr


def test_the_wheel_works_beside_a_users_own_sim_py_and_loads_only_what_it_needs(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"tracker"}
        wheel.extractall(tmp_path)
    for name in ("sim", "learn", "cli", "migrations"):
        Path(f"{name}.py").write_text("raise RuntimeError('a file of the user was imported')")
    script = """
import sys, tracker.cli
from tracker.store.database import Store
from tracker.workspace import Workspace
assert tracker.__file__.startswith(sys.argv[1])
with Store(Workspace("new").store).writing(): pass
assert tracker.sample("informed_random", starts=2).runs_simulated == 0
assert tracker.status().runs
print({"torch", "mlflow", "numba"} & set(sys.modules))
"""
    tracker.sample("informed_random", starts=2)
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr


def test_it_simulates_where_numba_can_keep_no_cache(monkeypatch):
    """As in a read-only install, with no home to write in."""
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    with started("simulate --model fire --runs 2") as process:
        assert "Simulated 2 runs" in "".join(process.communicate())


def test_the_installed_command_exits_with_0_and_prints_no_warning(select_size):
    main_job = ["sample --condition informed_random", "train --blend combined3", "compare"]
    tracker.simulate(runs=1)
    for command in select_size(short=["status"], long=main_job):
        with started(f"{command} --json") as process:
            output, errors = process.communicate()
        assert process.returncode == 0 and "warn" not in errors.lower(), errors
        assert json.loads(output)
