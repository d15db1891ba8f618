import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracker
from tracker.inverting.targets import MAX_TARGETS, one_target, read_targets, split_targets

RED = "count turtles with [color = red]"
OUTPUTS = ["flock_area", "(burned-trees / initial-trees) * 100", RED]
HEADER = ["name", *OUTPUTS]
ROWS = [["small, dense", "1200.5", "65.25", "3"], ["7", "", "0.5", ""], ["café", "-3.75", "1e-3", "4000"]]
EXPECTED = {"small, dense": [1200.5, 65.25, 3], 7: [None, 0.5, None], "café": [-3.75, 0.001, 4000]}


def plain(targets):
    return dict(
        zip(targets.names, np.where(np.isnan(targets.values), None, targets.values).tolist(), strict=True)
    )


def read(text=None, source="targets.csv", outputs=("area", "time"), inputs=("density",)):
    if text is not None:
        Path("targets.csv").write_text(text)
    return plain(read_targets(source, outputs, inputs))


@given(
    marks=st.sampled_from([",.", ",,", ";.", ";,", "\t.", "\t,", "|."]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    spelling=st.sampled_from([str, str.upper, str.title, lambda name: name.replace("_", "-"), " {} ".format]),
    title=st.sampled_from([[], [["Targets for µ-swarm, v2; final"]], [["Flock area"], []], [["sep=;"]]]),
    order=st.permutations(range(4)),
    blank=st.sampled_from([[], [[]], [[""] * 4]]),
    margin=st.sampled_from([[], ["", ""]]),
    index=st.booleans(),
)
def test_a_file_as_people_save_it(
    marks, ending, encoding, quoting, spelling, title, order, blank, margin, index
):
    lines = [[spelling(name) for name in HEADER]]
    lines += [[name, *(number.replace(".", marks[1]) for number in numbers)] for name, *numbers in ROWS]
    with Path("targets.csv").open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=marks[0], lineterminator=ending, quoting=quoting)
        writer.writerows(title)
        for number, line in zip(["", 0, 1, 2], lines, strict=True):
            writer.writerows([[*margin, *[number] * index, *(line[at] for at in order), *margin], *blank])
    assert read(outputs=OUTPUTS) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "time\n0.65\n12\n",
        "Time\n0,65\n\n12",
        'My targets\n"time"\n"0,65"\n12\n',
        "time;\n0,65;\n12;\n",
        ",time\n5,0.65\n9,12\n",
        "Unnamed: 0,time,notes\n5,0.65,about 65%\n9,12,\n",
        "time,area\n0.65\n12,NA\n",
    ],
)
def test_one_output_of_several(text, caplog):
    assert read(text) == {0: [None, 0.65], 1: [None, 12]}
    assert not caplog.messages


@pytest.mark.parametrize("types", [None, str, object])
def test_a_dataframe_reads_as_its_file_does(types):
    pd.DataFrame(ROWS, columns=HEADER).to_csv("targets.csv")
    frame = pd.read_csv("targets.csv", dtype=types)
    for source in ("targets.csv", frame, frame.set_index("name")):
        assert read(source=source, outputs=OUTPUTS) == EXPECTED


def test_a_broken_dataframe_names_its_row():
    with pytest.raises(tracker.TrackerError, match="The targets: row 1: area is 'inf'"):
        read(source=pd.DataFrame({"area": [1, np.inf]}))
    with pytest.raises(tracker.TrackerError, match="no column is named after an output"):
        read(source=pd.DataFrame())
    with pytest.raises(tracker.TrackerError, match="path or a DataFrame"):
        read(source=[1, 2])


def test_a_datasets_table_is_a_target_file(cli, caplog):
    Path("runs.csv").write_text("density,-drift,steps\n1,0.5,10\n2,,\n3,0.25,30\n")
    made = tracker.import_runs("runs", "runs.csv", inputs=["density"], outputs=["-drift", "steps"])
    printed = cli("dataset runs --format csv").stdout
    caplog.clear()
    assert read(printed, outputs=made.outputs) == {0: [0.5, 10], 2: [0.25, 30]}
    assert caplog.messages == [
        "Input columns are not used: density. To pin a parameter, use --set.",
        "Rows with no output are left out: 1, the first at line 3.",
    ]
    fewer = made.to_frame().drop(columns="steps")
    assert read(source=fewer, outputs=made.outputs) == {0: [0.5, None], 2: [0.25, None]}


def test_names_that_are_close_stay_apart():
    assert read("size,output_size\n1,2\n", outputs=["size"], inputs=["size"]) == {0: [2]}
    assert read("size\n2\n", outputs=["size"], inputs=["size"]) == {0: [2]}
    assert read("n,N\n1,2\n", outputs=["N"], inputs=["n"]) == {0: [2]}
    assert read("n,N\n1,2\n", outputs=["N", "n"]) == {0: [2, 1]}
    assert read("id,label\n4,5\n", outputs=["label"]) == {4: [5]}


def test_a_spare_column_is_passed_over_once_every_output_has_its_own(caplog):
    assert read("area,time,owner\n1,2,Ann\n") == {0: [1, 2]}
    assert caplog.messages == ["These columns are not outputs, and are not used: owner."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column is named after an output.*area, time"),
        ("aera\n0,5\n", "no column is named after an output"),
        ("1,2\n3,4\n", "no column is named after an output"),
        ("area,time\n", "no rows"),
        ("area,tiem\n1,2\n", "'tiem'. Did you mean time"),
        ("area,steps\n1,300\n", "Unknown output column 'steps'"),
        ("area,Area\n1,2\n", "area appears twice"),
        ("area\n1\narea\n2\n", "line 3: area is 'area'"),
        ("area\n\n65%\n", "line 3.*0.65 or 65"),
        ("area\n1,200\n", "line 2.*thousands"),
        ("area;time\n1.200;3\n", "line 2.*thousands"),
        ("area,time\n0,5,3\n", "line 2.*no column name"),
        ("area,time\n1,#DIV/0!\n", "line 2: time is '#DIV/0!'"),
        ("name,area\na,1\nb,\n", "line 3: name is 'b'.*no value"),
        ("name,area\na,1\n,2\n", "line 3: name is empty"),
        ("name,area\n\u00e9,1\ne\u0301,2\n", "line 3.*earlier target"),
    ],
)
def test_a_broken_file_names_its_cause(text, message):
    with pytest.raises(tracker.TrackerError, match=f"targets.csv: .*{message}"):
        read(text)


def test_the_limit_on_targets():
    assert len(read("area\n" + "1\n" * MAX_TARGETS)) == MAX_TARGETS
    for rows in (MAX_TARGETS + 1, 100 * MAX_TARGETS):
        with pytest.raises(tracker.TrackerError, match="limit of 100,000 targets"):
            read("area\n" + "1\n" * rows)


def test_one_target():
    assert plain(one_target({"Flock-Area": np.float32(1.5), RED: "0,25"}, OUTPUTS)) == {0: [1.5, None, 0.25]}
    assert plain(one_target(split_targets([f"{RED} = 5", "flock area=-1e3"]), OUTPUTS)) == {
        0: [-1000, None, 5]
    }
    for value in (65, split_targets(["65"])):
        assert plain(one_target(value, ["burnt"])) == {0: [65]}


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([], "target is empty"),
        (["65"], "names no output.*area, time"),
        (["65", "time=3"], "--target 65 names no output"),
        (["area="], "area is empty"),
        (["area=nan"], "area is 'nan'"),
        (["area=1e999"], "Give a number"),
        (["area=65%"], "0.65 or 65"),
        (["area=1,200"], "thousands"),
        (["aera=1"], "Did you mean area"),
        (["area=1", "area=2"], "names area twice"),
        (["area=1", "AREA=2"], "names area twice"),
    ],
)
def test_a_broken_target_names_its_cause(texts, message):
    with pytest.raises(tracker.TrackerError, match=message):
        one_target(split_targets(texts), ["area", "time"])
