"""Reuse is never stale, and is not lost to an edit that changes nothing."""

import importlib
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import pandas as pd
import pytest

import tracker
from tracker.sim.user.forms import Run
from tracker.sim.user.trial import Verdict

MODEL = """
import helpers

def run(x=0.5):
    return {"y": x * helpers.GAIN + float(open("offset.txt").read())}
"""


def sweep(model="model.py:run", **options):
    return tracker.sweep("d", model=model, plot=False, **{"points": 3, "vary": {"x": (0, 1)}, **options})


@pytest.fixture(autouse=True)
def trial_in_one_process(monkeypatch):
    """The second only checks that runs repeat, and takes as long to start."""

    def run_trial(workers, candidates, timeout, _):
        [outcome] = workers.run([Run(candidates[0], 1, record=1)], timeout)
        return Verdict(tuple(outcome.outputs), (), True, workers.description.seeded)

    monkeypatch.setattr("tracker.running.versions.run_trial", run_trial)


def gains(result):
    frame = result.to_frame()
    return set((frame["y"] / frame["x"]).round(6))


def edit(name, old, new):
    """Within the same second and to the same size, which cached bytecode would miss."""
    path = Path(name)
    before = path.stat()
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def project(monkeypatch, tmp_path):
    Path("model.py").write_text(MODEL)
    Path("helpers.py").write_text("GAIN = 2\n")
    Path("offset.txt").write_text("0")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in ("model", "helpers"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("model.py", "x * h", "x / h", "the code in model.py"),
        ("helpers.py", "2", "3", "the code in helpers.py"),
        ("offset.txt", "0", "7", "the data file offset.txt"),
    ],
)
def test_an_edit_forces_new_runs_and_undoing_it_reuses_the_old(project, file, old, new, said):
    importlib.import_module("model")  # leaves bytecode behind
    first = sweep()
    edit(file, old, new)
    second = sweep()
    assert (second.runs_simulated, second.runs_reused) == (3, 0)
    assert f"has changed: {said}. " in second.notes[0]
    assert gains(first) == {2} and 2 not in gains(second)
    edit(file, new, old)
    third = sweep()
    assert (third.runs_simulated, third.version, tracker.status().runs) == (0, first.version, 6)


def test_comments_layout_and_the_way_of_naming_it_do_not_count(project, tmp_path, workspace):
    sweep()
    edit("model.py", "def run(x=0.5):", '# A note.\n\ndef run(\n    x = .5,\n):\n    """Docs."""')
    edit("helpers.py", "2\n", "(2)  # two\nif __name__ == '__main__':\n    print(GAIN)\n")
    assert sweep().runs_simulated == 0
    assert sweep(importlib.import_module("model").run).runs_simulated == 0
    shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-moved"))
    os.chdir(tmp_path.with_name(f"{tmp_path.name}-moved"))
    assert sweep().runs_simulated == 0


def test_a_file_or_module_that_only_some_runs_use_counts():
    Path("model.py").write_text(
        "def run(x=0.5):\n"
        "    if x == 2: return {'y': x * float(open('rare.txt').read())}\n"
        "    if x == 3: return {'y': x * __import__('rare').GAIN}\n"
        "    return {'y': x}\n"
    )
    Path("rare.txt").write_text("4")
    Path("rare.py").write_text("GAIN = 5")
    sweep()
    options = {"vary": {"x": [1, 2, 3]}, "design": "grid"}
    assert gains(sweep(**options)) == {1, 4, 5}
    Path("rare.txt").write_text("6")
    assert gains(sweep(**options)) == {1, 6, 5}
    Path("rare.py").write_text("GAIN = 7")
    assert gains(sweep(**options)) == {1, 6, 7}


def test_listings_variables_and_files_read_by_compiled_code_count(monkeypatch):
    Path("model.py").write_text(
        "import os, sqlite3\n"
        "from pathlib import Path\n"
        "def run(x=0.5):\n"
        "    [[rows]] = sqlite3.connect(Path('data') / 'towns.db').execute('PRAGMA user_version')\n"
        "    return {'y': x * (rows + len(list(Path('data').glob('*.csv'))) + int(os.environ['EXTRA']))}\n"
    )
    import sqlite3

    Path("data").mkdir()
    database = sqlite3.connect("data/towns.db", isolation_level=None)
    database.execute("PRAGMA user_version = 1")
    monkeypatch.setenv("EXTRA", "0")
    assert gains(sweep()) == {1}
    database.execute("PRAGMA user_version = 2")
    assert gains(sweep()) == {2}
    Path("data/new.csv").touch()
    assert gains(sweep()) == {3}
    monkeypatch.setenv("EXTRA", "1")
    assert gains(sweep()) == {4}


@pytest.mark.parametrize(
    ("imports", "gain", "file", "content"),
    [
        ("pandas", "pandas.read_parquet('k.parquet').k[0]", "k.parquet", None),
        ("pandas", "pandas.to_numeric(pandas.read_parquet('k.parquet').k)[0]", "k.parquet", None),
        ("os", "float(open('k.txt').read()) if os.path.exists('k.txt') else 2", "k.txt", "{}"),
        ("subprocess", "float(subprocess.check_output(['cat', 'k.txt']))", "k.txt", "{}"),
        ("pkgutil", "float(pkgutil.get_data('lab', 'k.txt'))", "lab/k.txt", "{}"),
        ("runpy", "runpy.run_path('lab/k.py')['K']", "lab/k.py", "K = {}"),
    ],
)
def test_other_ways_of_reading_count(imports, gain, file, content):
    def write(value):
        if content:
            Path(file).write_text(content.format(value))
        else:
            pd.DataFrame({"k": [value]}).to_parquet(file)

    Path("lab").mkdir()
    Path("lab/__init__.py").touch()
    Path("model.py").write_text(f"import {imports}\ndef run(x=0.5): return {{'y': x * ({gain})}}")
    if "exists" not in gain:
        write(2)
    assert gains(sweep(workers=1)) == {2}
    write(3)
    assert gains(sweep(workers=1)) == {3}


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="Needs a writable /dev/shm.")
def test_a_data_file_in_shared_memory_counts():
    with TemporaryDirectory(dir="/dev/shm") as directory:
        data_path = Path(directory, "gain.txt")
        Path("model.py").write_text(f"def run(x=0.5): return {{'y': x * float(open('{data_path}').read())}}")
        for gain in (2, 3):
            data_path.write_text(str(gain))
            assert gains(sweep()) == {gain}


def test_numbas_cache_does_not_outlive_an_edit(project):
    Path("model.py").write_text(
        "import numba\nfrom helpers import GAIN\n"
        "@numba.njit(cache=True)\ndef scaled(x): return x * GAIN\n"
        "def run(x=0.5): return {'y': scaled(x)}"
    )
    sweep(workers=1)
    edit("helpers.py", "2", "3")
    assert gains(sweep(workers=1)) == {3}


def test_a_copied_project_follows_its_own_data(tmp_path):
    Path("one/src").mkdir(parents=True)
    Path("one/k.txt").write_text("2")
    Path("one/src/model.py").write_text(
        "from pathlib import Path\n"
        "def run(x=0.5): return {'y': x * float((Path(__file__).parents[1] / 'k.txt').read_text())}"
    )
    os.chdir("one")
    sweep("src/model.py:run")
    os.chdir(shutil.move(tmp_path / "one", tmp_path / "moved"))
    assert sweep("src/model.py:run").runs_simulated == 0
    os.chdir(shutil.copytree(tmp_path / "moved", tmp_path / "copy"))
    Path("k.txt").write_text("3")
    assert gains(sweep("src/model.py:run")) == {3}


def test_what_a_model_writes_is_not_an_input():
    Path("model.py").write_text(
        "import os, sqlite3, tempfile, warnings\n"
        "OUT = 'last.dat'\n"
        "def run(x=0.5):\n"
        "    warnings.warn('this reads the source, comments and all')\n"
        "    print(x, file=open('log.txt', 'a'))\n"
        "    if not os.path.exists('plots'): os.makedirs('plots', exist_ok=True)\n"
        "    print(x, file=open(OUT, 'w'))\n"
        "    sqlite3.connect('results.db').execute(f'PRAGMA user_version = {int(x * 1e6)}')\n"
        "    with tempfile.TemporaryDirectory() as folder:\n"
        "        print(x, file=open(folder + '/x', 'w'), flush=True)\n"
        "        return {'y': float(open(folder + '/x').read())}\n"
    )
    sweep()
    edit("model.py", "def run", "# A note.\ndef run")
    Path("plots").rmdir()
    assert sweep().runs_simulated == 0


def test_a_model_that_lists_and_fills_its_folder_or_rewrites_its_settings_is_reused_until_an_edit():
    Path("model.py").write_text(
        "import json, os\n"
        "os.environ['MODE'] = 'quiet'\n"
        "def run(x=0.5):\n"
        "    import helper\n"
        "    settings = json.load(open('settings.json'))\n"
        "    with open('settings.json', 'w') as file: json.dump({**settings, 'last': x}, file)\n"
        "    path = f'{len(os.listdir())}.dat'\n"
        "    open(path, 'w').close()\n"
        "    return {'y': x * settings['gain']}\n"
    )
    Path("helper.py").touch()
    Path("settings.json").write_text('{"gain": 2}')
    assert gains(sweep(workers=1)) == {2}
    assert sweep(workers=1, points=4).runs_reused == 3
    assert sweep(workers=1, points=4).runs_reused == 4
    edit("settings.json", '"gain": 2', '"gain": 3')
    assert gains(sweep(workers=1)) == {3}


def test_a_package_upgrade_counts(monkeypatch, tmp_path):
    site = tmp_path / "home/lib" / f"python{sys.version_info[0]}.{sys.version_info[1]}" / "site-packages"
    (site / "lab-1.0.dist-info").mkdir(parents=True)
    (site / "lab-1.0.dist-info/METADATA").write_text("Name: lab\nVersion: 1.0\n")
    (site / "lab.py").touch()
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path / "home"))
    monkeypatch.syspath_prepend(site)
    Path("model.py").write_text("import lab\ndef run(x=0.5): return x")
    sweep()
    edit(site / "lab-1.0.dist-info/METADATA", "1.0", "1.1")
    result = sweep()
    assert result.runs_simulated == 3
    assert "the package lab (1.0 to 1.1)" in result.notes[0]


def test_data_that_changes_during_a_sweep_stops_it(project):
    Path("model.py").write_text(
        "import os\n"
        "def run(x=0.5):\n"
        "    if x == 3: os.system('echo 5 > offset.txt')\n"
        "    return {'y': x + float(open('offset.txt').read())}\n"
    )
    sweep()
    with pytest.raises(tracker.TrackerError, match=r"the data file offset\.txt changed"):
        sweep(vary={"x": [2, 3]}, design="grid")
    assert tracker.sql("FROM runs WHERE outputs['y'] > 4").empty


CELL = """
import functools
import numpy as np

SETTINGS = {"gain": np.array([2.0]), "tags": {"a", "b"}}
UNUSED = 1

class Scale:
    def by(self):
        return SETTINGS["gain"][0]

@functools.cache
def gain():
    return Scale().by()

def run(x=0.5):
    return {"y": x * gain()}
"""


def test_a_notebooks_function_follows_the_globals_and_code_that_it_reaches():
    def cell(text):
        exec(text, names := {"__name__": "__main__"})
        return names

    names = cell(CELL)
    assert gains(sweep(names["run"])) == {2}
    names["SETTINGS"]["gain"][0] = 3
    changed = sweep(names["run"])
    assert gains(changed) == {3}
    assert "has changed: the global SETTINGS." in changed.notes[0]
    changed = sweep(cell(CELL.replace("return SETTINGS", "return 2 * SETTINGS"))["run"])
    assert gains(changed) == {4}
    assert "the code of Scale.by" in changed.notes[0]
    restyled = CELL.replace("UNUSED = 1", "UNUSED = 2").replace(
        "def gain():", 'def gain():\n    "Docs."\n # Hm.\n'
    )
    assert sweep(cell(restyled)["run"]).runs_simulated == 0


def test_a_module_changed_in_memory_runs_as_it_is_in_memory(project, caplog):
    model = importlib.import_module("model")
    assert gains(sweep(model.run)) == {2}
    model.helpers.GAIN = 9
    assert gains(sweep(model.run)) == {9}
    assert "Running the one in memory" in caplog.text


def test_a_notebooks_function_follows_what_it_imports_or_names_in_text(project):
    source = "def run(x=0.5):\n    import helpers\n    return {'y': x * helpers.GAIN * eval('RATE') * len(G)}"
    exec(source, names := {"__name__": "__main__", "RATE": 1, "G": nx.path_graph(1)})
    importlib.import_module("helpers").GAIN = 5
    assert gains(sweep(names["run"])) == {5}
    assert len(names["G"].edges) == 0
    assert sweep(names["run"]).runs_simulated == 0
    names["RATE"] = 2
    assert gains(sweep(names["run"])) == {10}


def test_closures_with_other_values_are_other_models():
    def scaled(gain):
        return lambda x=0.5: {"y": gain * x}

    assert [gains(sweep(scaled(each))) for each in (2, 3)] == [{2}, {3}]


def test_an_optional_module_that_turns_up_makes_a_new_version():
    Path("m.py").write_text(
        "def run(x=0):\n    try:\n        import extra\n    except ImportError:\n"
        "        return 0\n    return extra.Y"
    )
    assert [tracker.simulate(model="m.py:run", runs=1).runs_simulated for _ in range(2)] == [1, 0]
    Path("extra.py").write_text("Y = 5")
    assert tracker.simulate(model="m.py:run", runs=1).results[0].outputs == {"output": 5}
