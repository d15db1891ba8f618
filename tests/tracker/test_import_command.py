import json
from pathlib import Path

import pandas as pd
import pytest

import tracker

TABLE = """"BehaviorSpace results (NetLogo 6.2.2)"
"Ants.nlogo"
"experiment"
"01/02/2024 10:00:00:000 +0000"
"min-pxcor","max-pxcor","min-pycor","max-pycor"
"-5","5","-5","5"
"[run number]","ants","trail?","[step]","food left"
"1","10","true","0","9"
"2","10","true","0","9"
"1","10","true","1","4.5"
"2","10","true","1","2.5"
"3","20","false","0","<RuntimePrimitiveException>"
"""


def test_a_file_becomes_a_dataset_and_importing_it_again_adds_nothing(cli, rows):
    Path("ants.csv").write_text(TABLE)
    first = json.loads(cli("import ants ants.csv --json").stdout)
    assert (first["runs"], first["inputs"], first["outputs"]) == (3, ["ants", "trail?"], ["food left"])
    assert (first["runs_added"], first["runs_failed"]) == (3, 1)
    frame = tracker.dataset("ants").to_frame()
    assert frame[["ants", "trail?", "food left", "replicate", "steps"]][:2].values.tolist() == [
        [10, True, 4.5, 0, 1],
        [10, True, 2.5, 1, 1],
    ]
    assert frame["status"].tolist() == ["done", "done", "failed"]

    Path("copy.csv").write_text(TABLE.replace('"', "").replace(",", ";").replace(".5", ",5"), "utf-8-sig")
    assert "Added 0 runs" in cli("import other copy.csv --no-plot").stdout
    assert rows("SELECT count(*), count(DISTINCT run_id) FROM datasets JOIN runs USING (run_id)") == [(6, 3)]

    means = tracker.import_runs("ants", "ants.csv", reduce="mean", plot=False)
    assert means.to_frame()["food left"][:2].tolist() == [6.75, 5.75]


def test_a_file_that_cannot_be_read_whole_stores_nothing(cli, workspace):
    Path("cut.csv").write_text(TABLE + '"4","20"\n')
    result = cli("import ants cut.csv")
    assert (result.exit_code, workspace.exists()) == (1, False)
    assert "line 13" in result.stderr


def test_a_frame_with_equal_rows_keeps_each_as_a_run():
    frame = pd.DataFrame({"rate": [0.5, 0.5, 1], "size": [3, 3, 4]})
    result = tracker.import_runs("lab", frame, outputs="size")
    assert result.to_frame()[["rate", "size"]].equals(frame.astype(float))
    assert result.to_frame()["run_id"].nunique() == 3


def test_too_many_runs_are_refused(monkeypatch, workspace):
    monkeypatch.setattr("tracker.limits.MAX_STARTS", 2)
    with pytest.raises(tracker.TrackerError, match="3 runs are past the limit of 2"):
        tracker.import_runs("lab", pd.DataFrame({"rate": [1, 2, 3], "size": [3, 3, 4]}), outputs="size")
    assert not workspace.exists()


def test_runs_that_all_failed_are_added_once():
    frame = pd.DataFrame({"rate": [1, 2], "size": ["NaN", "NaN"]})
    options = {"inputs": "rate", "outputs": "size", "plot": False}
    assert [tracker.import_runs("lab", frame, **options).runs_added for _ in range(2)] == [2, 0]
