import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracker
from tracker.running.session import StateSession
from tracker.sampling.start_files import read_starts

HEADER = ["start", "state", "site", "x", "y", "heading"]
ROWS = [
    ["0", "recruit", "3", "0", "0", "0"],
    ["0", "explore", "", "-412.5", "88.0", "1.57"],
    ["far", "travel_hub_observe", "", "900.125", "-3", ""],
    ["far", "assess", "1", "", "", ""],
    ["far", "travel_site", "2", "-12.25", "0.5", ""],
]
EXPECTED = {
    "0": [0, 3, 0, 0, 0, 5, -1, -412.5, 88, 1.57],
    "far": [6, -1, 900.125, -3, 0, 1, 1, 0, 150, 0, 3, 2, -12.25, 0.5, 0],
}


def read(text=None, source="starts.csv", **options):
    if text is not None:
        Path("starts.csv").write_text(text)
    named = read_starts(StateSession("test", **options), source)
    return {
        str(named.names[place]): start.tolist()
        for group in named.groups
        for place, start in zip(group.places, group.starts, strict=True)
    }


@given(
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    spelling=st.sampled_from([str, str.upper, str.title, lambda name: name.replace("_", "-"), " {} ".format]),
    title=st.sampled_from([[], [["Starts for µ-swarm, v2; final"]], [["State"], []], [["sep=;"]]]),
    order=st.permutations(range(6)),
    blank=st.sampled_from([[], [[]], [[""] * 6]]),
    spare=st.sampled_from([[], ["", ""]]),
)
def test_a_file_as_people_save_it(marks, ending, encoding, quoting, spelling, title, order, blank, spare):
    lines = [[spelling(name) for name in HEADER]]
    for name, state, *numbers in ROWS:
        lines.append([name, spelling(state), *(number.replace(".", marks[1]) for number in numbers)])
    with Path("starts.csv").open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=marks[0], lineterminator=ending, quoting=quoting)
        writer.writerows(title)
        for line in lines:
            writer.writerows([[line[column] for column in order] + spare, *blank])
    assert read() == EXPECTED


@pytest.mark.parametrize("types", [None, str, object, {"state": "category", "site": "Int64"}])
def test_a_dataframe_reads_as_its_file_does(types):
    assert read("\n".join(map(",".join, [HEADER, *ROWS]))) == EXPECTED
    assert read(source=pd.read_csv("starts.csv", dtype=types).rename(columns=str.title)) == EXPECTED


def test_a_broken_dataframe_names_its_row():
    with pytest.raises(tracker.TrackerError, match=r"row 1: .*needs a site"):
        read(source=pd.DataFrame({"state": ["observe", "recruit"]}))
    with pytest.raises(tracker.TrackerError, match="path or a DataFrame"):
        read(source=[1, 2])


def test_rows_may_be_uneven_and_starts_interleaved():
    lines = [
        ",".join(HEADER),
        *(",".join(ROWS[at]).rstrip(",") + ",,," * (at == 0) for at in (2, 0, 3, 1, 4)),
    ]
    assert read("\n".join(lines)) == EXPECTED
    assert [each.start for each in tracker.simulate("starts.csv").results] == ["far", 0]


def test_a_name_is_the_same_however_its_accent_is_saved():
    assert list(read("start,state\n\u00e9,observe\ne\u0301,observe\n")) == ["\u00e9"]


def test_a_column_of_remarks_is_passed_over():
    lines = [[*HEADER, "remarks"], *([*row, "about 1.5"] for row in ROWS)]
    assert read("\n".join(map(";".join, lines))) == EXPECTED


def test_agents_without_places_are_placed_the_same_way_wherever_they_stand_in_the_file():
    alone = read("state,site\nexplore,\ntravel_site,1\n")["0"]
    assert read("start,state,site\na,observe,\na,observe,\nb,explore,\nb,travel_site,1\n")["b"] == alone
    assert 0 < np.hypot(*alone[2:4]) < 1415
    assert alone[7] == 0 < alone[8] < 150
    assert read("state,site\nexplore,\ntravel_site,1\n", seed=1)["0"] != alone


def test_the_origin_from_a_file_is_the_default_start():
    Path("origin.csv").write_text("state\n" + "observe\n" * 10)
    tracker.simulate(runs=7)
    assert tracker.simulate("origin.csv", runs=7).runs_reused == 7


def test_the_starts_view_gives_a_start_file(cli):
    tracker.sample("trajectory", split="train", starts=10, runs=1)
    query = "SELECT position AS start, unnest(agents, recursive := true) FROM starts WHERE split = 'train'"
    Path("starts.csv").write_text(cli(f'sql "{query}" --format csv').stdout)
    found = {result.start: result.start_id for result in tracker.simulate("starts.csv").results}
    stored = tracker.sql("SELECT position, start_id FROM starts WHERE split = 'train'")
    assert found == dict(zip(stored["position"], stored["start_id"], strict=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("0,recruit,3\n", "no header"),
        ("state,site\n", "no rows"),
        ("state,site\nobserve,\n", "line 2.*from 2"),
        ("state,sight\nobserve,\n", "line 1.*Did you mean site"),
        ("state,x,x\nobserve,,\n", "line 1.*twice"),
        ("state\nobserve\n\nrecriut\n", "line 4.*Did you mean recruit"),
        ("state,site\nobserve,\nrecruit,4\n", "line 3.*from 0 to 3"),
        ("state,site\nobserve,\nrecruit,\n", "line 3.*needs a site"),
        ("state,site\nobserve,\nrecruit,1.5\n", "line 3.*needs a site"),
        ("state,site\nobserve,2\nobserve,\n", "line 2.*has no site"),
        ("state,x,y\nobserve,20,0\nobserve,,\n", "line 2.*must be at the hub"),
        ("state,site,x,y\nassess,1,150,0\nobserve\n", "line 2.*must be at site 1"),
        ("state,x,y\nexplore,1,\nobserve\n", "line 2.*Only one of x and y"),
        ("state,x,y\nexplore,nan,1\nobserve\n", "line 2.*x is 'nan'"),
        ("state,x,y\nexplore,1,east\nobserve\n", "line 2.*y is 'east'"),
        ("state,x,y\nexplore,1,5,2,5\nobserve\n", "line 2.*no column name"),
        ('state,x,y\nexplore,"1,000",2\nobserve\n', "line 2.*thousands"),
        ("state;x;y\nexplore;1.000;2,5\nobserve\n", "line 2.*thousands"),
        ("state;x;y\nexplore;1.000;2\nobserve\n", "line 2.*thousands"),
        ('start,state\na,observe\n"a,observe\na,observe\n', "line 3.*never closed"),
        ('start,state\n"a\nb",observe\n"a\nb",recriut\n', "line 4.*Did you mean recruit"),
        ("start,state\na,observe\n,observe\n", "line 3.*start is empty"),
    ],
)
def test_a_broken_file_names_its_line_and_cause(text, message):
    with pytest.raises(tracker.TrackerError, match=f"starts.csv: .*{message}"):
        read(text)


def test_rows_must_agree_with_a_given_number_of_agents():
    with pytest.raises(tracker.TrackerError, match="agents is set to 3"):
        read("state\nobserve\nobserve\n", parameters={"agents": 3})
