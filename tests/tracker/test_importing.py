import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tracker.importing import read_runs, sources
from tracker.sim.inputs import TrackerError

PREAMBLE = """\
BehaviorSpace results (NetLogo 6.2.2)
Flocks.nlogo
experiment
01/02/2025 10:00:00:000 +0100
min-pxcor,max-pxcor,min-pycor,max-pycor
-5,5,-5,5
"""
TABLE = f"""{PREAMBLE}\
[run number],%-bold,wrap?,sizes,[step],count birds,mean [speed] of birds,leaders
10,0.5,false,[2 2],0,7,1.5,0
2,0.25,true,[1 3],0,4,0.5,0
2,0.25,true,[1 3],1,5,1.0E-1,[4]
10,0.5,false,[2 2],1,9,2.5,[1 2]
2,0.25,true,[1 3],2,9,2.4,[4]
"""
PARAMETERS = """\
[run number],2,2,2,10,10,10
%-bold,0.25,,,0.5,,
wrap?,true,,,false,,
sizes,[1 3],,,[2 2],,
"""
REPORTERS = ",count birds,mean [speed] of birds,leaders" * 2
SUMMARY = f"""\
[reporter]{REPORTERS}
[final],9,2.4,[4],9,2.5,[1 2]
[min],4,0.1,,7,1.5,
[max],9,2.4,,9,2.5,
[mean],6,1,,8,2,
"""
STEPS = "[steps],2,2,2,1,1,1\n"
DATA = f"""
[all run data]{REPORTERS}
,4,0.5,0,7,1.5,0
,5,1.0E-1,[4],9,2.5,[1 2]
,9,2.4,[4],,,
"""
SPREADSHEET = PREAMBLE + PARAMETERS + SUMMARY + STEPS + DATA
BARE = PREAMBLE + PARAMETERS + DATA
FINAL = f"{PREAMBLE}{PARAMETERS}{STEPS}\n[final value]{REPORTERS}\n,9,2.4,[4],9,2.5,[1 2]\n"
NEW_PREAMBLE = PREAMBLE.replace("6.2.2)", "6.4.0),Spreadsheet version 2.0")
NEW_REPORTERS = ",[step],count birds,mean [speed] of birds,leaders" * 2
NEW_SPREADSHEET = f"""{NEW_PREAMBLE}\
[run number],10,10,10,10,2,2,2,2
%-bold,0.5,,,,0.25,,,
wrap?,false,,,,true,,,
sizes,[2 2],,,,[1 3],,,
[total steps],1,1,1,1,2,2,2,2

[all run data]{NEW_REPORTERS}
,0,7,1.5,0,0,4,0.5,0
,1,9,2.5,[1 2],1,5,0.1,[4]
,,,,,2,9,2.4,[4]
"""
MESA = """\
,RunId,iteration,Step,wrap,rate,Gini,seed
0,0,0,9,True,0.5,0.25,0.71
1,1,0,9,True,1.0,0.5,0.12
2,2,1,9,True,0.5,0.75,0.93
3,3,1,9,True,1.0,,0.15
"""
PLAIN = "rate,scheme,score,time\n0.5,fast,1.25,3\n0.5,slow,-2.5,4\n1.0,fast,1e-3,5\n1.0,slow,7,6\n"

FLOCK_INPUTS = {"%-bold": [0.25, 0.5], "wrap?": [True, False], "sizes": ["[1 3]", "[2 2]"]}
FLOCK_OUTPUTS = {
    "last": {"count birds": [9, 9], "mean [speed] of birds": [2.4, 2.5]},
    "mean": {"count birds": [6, 8], "mean [speed] of birds": [1, 2]},
}


def read(text, **options):
    Path("runs.csv").write_text(text)
    return read_runs("runs.csv", **options)


def outputs(runs):
    return {name: values.tolist() for name, values in runs.outputs.items()}


def content(runs):
    """As text, so that 1, 1.0 and True differ and NaN equals itself."""
    return repr([runs.inputs, outputs(runs), runs.steps.tolist(), runs.failures])


def columns(runs):
    return list(runs.inputs), list(runs.outputs)


@pytest.mark.parametrize("reduce", ["last", "mean"])
@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.removeprefix(PREAMBLE),
        TABLE.replace("6.2.2)", "6.4.0),Table version 2.0"),
        SPREADSHEET,
        SPREADSHEET.removesuffix(DATA),
        BARE,
        NEW_SPREADSHEET,
    ],
    ids=[
        "table",
        "no preamble",
        "table 2.0",
        "spreadsheet",
        "summary alone",
        "no summary",
        "spreadsheet 2.0",
    ],
)
def test_every_behaviorspace_layout_gives_the_same_runs(text, reduce):
    runs = read(text, reduce=reduce)
    assert repr(runs.inputs) == repr(FLOCK_INPUTS)
    assert outputs(runs) == FLOCK_OUTPUTS[reduce]
    assert runs.steps.tolist() == [2, 1]
    assert "leaders" in runs.ignored
    assert runs.format.startswith("BehaviorSpace")


@pytest.mark.parametrize("text", [FINAL, re.sub(r"(?m)^(10.*\],0|2,.*\],[01]),.*\n", "", TABLE)])
def test_final_values_have_no_mean(text):
    assert content(read(text)) == content(read(TABLE))
    with pytest.raises(TrackerError, match="no steps to take a mean of"):
        read(text, reduce="mean")


def test_the_mean_row_serves_where_only_final_values_follow():
    assert outputs(read(FINAL.replace(STEPS, SUMMARY + STEPS), reduce="mean")) == FLOCK_OUTPUTS["mean"]


@pytest.mark.parametrize("text", [TABLE, BARE])
def test_an_error_fails_its_run_if_the_value_is_needed(text):
    text = text.replace("1.0E-1", "<RuntimePrimitiveException>")
    assert read(text).failures == {}
    runs = read(text, reduce="mean")
    assert runs.failures == {0: "mean [speed] of birds is '<RuntimePrimitiveException>' at step 1"}
    np.testing.assert_array_equal(runs.outputs["mean [speed] of birds"], [np.nan, 2])


def test_names_narrow_the_choice_and_forgive_their_spelling():
    runs = read(TABLE, inputs=["%_BOLD"], outputs=["Count-Birds", "[step]"], reduce="mean")
    assert outputs(runs) == {"[step]": [2, 1], "count birds": [6, 8]}
    assert list(runs.inputs) == ["%-bold"]
    assert "leaves out" in runs.ignored["wrap?"]


def test_a_seed_and_an_echoed_parameter_are_passed_over():
    runs = read("[run number],n,random-seed,[step],n,done?\n1,5,41,3,5,true\n2,5,42,3,5,false\n")
    assert (runs.inputs, outputs(runs)) == ({"n": [5, 5]}, {"done?": [1, 0]})


def test_a_parameter_may_mix_numbers_with_a_word():
    runs = read("[run number];n;[step];y\n1;0,5;0;1\n2;random;0;1\n3;random;0;1\n")
    assert runs.inputs == {"n": ["0.5", "random", "random"]}


@settings(
    derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
@given(
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from([[], [["Runs of µ-flocks, v2; final"]], [["Rate", "2025"], []], [["sep=;"]]]),
    blank=st.sampled_from([[], [[]], [[""] * 12]]),
    width=st.sampled_from([0, 12]),
    margin=st.sampled_from([[], [""]]),
)
@pytest.mark.parametrize(
    ("text", "options"),
    [
        (TABLE, {"reduce": "mean"}),
        (SPREADSHEET, {"reduce": "mean"}),
        (NEW_SPREADSHEET, {}),
        (FINAL, {}),
        (MESA, {}),
        (PLAIN, {"inputs": ["rate", "scheme"]}),
    ],
    ids=["table", "spreadsheet", "spreadsheet 2.0", "final values", "mesa", "plain"],
)
def test_a_file_as_a_spreadsheet_saves_it(
    text, options, marks, ending, encoding, quoting, title, blank, width, margin
):
    def saved(cell):
        if re.fullmatch(r"[\d.eE-]+", cell):
            return f"{float(cell):.15G}".replace(".", marks[1])
        return cell.upper() if cell.lower() in ("true", "false") else cell

    with Path("saved.csv").open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=marks[0], lineterminator=ending, quoting=quoting)
        for row in [*title, *csv.reader(text.splitlines())]:
            writer.writerows([[*margin, *map(saved, row), *[""] * (width - len(row))], *blank])
    clean, copy = read(text, **options), read_runs("saved.csv", **options)
    assert (content(copy), copy.format, copy.ignored) == (content(clean), clean.format, clean.ignored)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("1,2\n3,4\n", "line 1: .*no header"),
        ("a,b\n", "no rows"),
        (PREAMBLE + "density,[step],(mean) y\n1,2,3\n", "neither its table nor its spreadsheet"),
        (TABLE.removesuffix("4,[4]\n"), "line 12: The row has 7 of 8 cells"),
        (TABLE.replace("2.4,[4]", ",,"), "line 12: mean .* is empty"),
        (TABLE.replace("2.4,[4]\n", '"2.4","[4'), "line 12: A quote is never closed"),
        (TABLE.replace("2.5,", "2,5,"), "line 11: A value has no column name"),
        (TABLE.replace("2.5,", "2.5x,"), "line 11: .*'2.5x'.*plain number"),
        (TABLE.replace("],2,9", "],1,9"), "line 12: .*already has step 1, at line 10"),
        (TABLE.replace("],2,9", "],1.5,9"), r"line 12: \[step\] is '1.5'.*whole number"),
        (TABLE.replace("true,[1 3],2", "false,[1 3],2"), r"line 12: wrap\? is 'false'.*keeps one value"),
        (TABLE.replace("10,0.5", "10,O.5"), "line 8: %-bold is 'O.5'"),
        (TABLE.replace("10,0.5", "10,"), "line 8: %-bold is empty"),
        (TABLE.replace("leaders", "count birds"), "Two different columns are called count birds"),
        ("[run number],n,[step],x,y\n1,1,0,1,40%\n", "line 2: y is '40%'"),
        ("[run number],n,[step],y\n1,fast,0,1\n2,Fast,0,1\n", "line 3: n is 'Fast'.*letter case"),
        ("scheme,y\nfast,1\nslow,2\nTotal,3\n", "line 4: .*a sum of the others"),
        (TABLE + TABLE, "line 13: The row has 1 of 8"),
        ("[run number];n;[step];y\n1;1.000;0;1\n", "line 2: .*decimals or thousands"),
        ("[run number];n;[step];y\n1;1.000;0;1\n2;5;0;0,5\n", "line 3: .*one mark may group thousands"),
        ('[run number],n,[step],y\n1,"a\nb",0,1\n2,c,0,x\n', "line 4: y is 'x'"),
        ("[run number],n,[step]\n1,1,5\n", r"no column of numbers.*--output '\[step\]'"),
        (
            SPREADSHEET.removesuffix(",9,2.4,[4],,,\n"),
            "line 20: Run 2 ends at step 1, but the summary says 2",
        ),
        (NEW_SPREADSHEET.removesuffix(",,,,,2,9,2.4,[4]\n"), "line 15: Run 2 ends at step 1"),
        (BARE.removesuffix(",9,2.5,[1 2]\n,9,2.4,[4],,,\n"), "line 14: The row ends early"),
        (BARE.replace(",7,1.5,0", ",,,"), "line 13: Run 10 has no values"),
        (BARE.replace("0.25,,", "0.25,0.3,"), "line 8: %-bold is '0.3'"),
        (BARE.replace("2,2,2,10", "2,2,10,10"), "line 7: .*equally many columns"),
        (BARE.replace("leaders\n", "chiefs\n"), "line 12: .*same reporters"),
        (BARE + "mean,6,1,,8,2,\n", "line 16: The first cell is 'mean'"),
        (PREAMBLE + PARAMETERS + SUMMARY, "line 15: The file ends"),
        (PREAMBLE + PARAMETERS, "line 10: The file ends"),
        (FINAL.removesuffix(",9,2.4,[4],9,2.5,[1 2]\n"), "line 13: No values follow"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_broken_file_is_refused_with_its_line_and_cause(text, message):
    with pytest.raises(TrackerError, match=f"runs.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outputs": ["leaders"]}, r"line 10: leaders is '\[4\]'"),
        ({"outputs": ["count bird"]}, "Did you mean count birds"),
        ({"inputs": ["count birds"]}, "keeps one value"),
        ({"inputs": ["wrap?"], "outputs": ["WRAP?"]}, "as an input and as an output"),
        ({"reduce": "median"}, "last, mean"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(options, message):
    with pytest.raises(TrackerError, match=message):
        read(TABLE, **options)


@pytest.mark.parametrize(
    "options", [{"inputs": ["rate", "scheme"]}, {"outputs": ["time", "score"]}], ids=["inputs", "outputs"]
)
def test_naming_one_side_of_a_plain_table_settles_the_other(options):
    runs = read(PLAIN, **options)
    assert runs.inputs == {"rate": [0.5, 0.5, 1, 1], "scheme": ["fast", "slow"] * 2}
    assert outputs(runs) == {"score": [1.25, -2.5, 0.001, 7], "time": [3, 4, 5, 6]}
    assert runs.steps.tolist() == [0] * 4


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (PLAIN, {}),
        ("My runs,,,\n\n" + PLAIN, {}),
        (PLAIN, {"inputs": ["rate"]}),
        (PLAIN.replace("fast", "1").replace("slow", "2"), {"inputs": ["rate"]}),
        (PLAIN, {"outputs": ["score"]}),
        (PLAIN, {"outputs": ["time"]}),
    ],
)
def test_a_plain_table_asks_where_its_columns_are_open(text, options):
    with pytest.raises(TrackerError, match=r"Perhaps: --input rate --input scheme --output") as error:
        read(text, **options)
    assert {"--output score", "--output time"} == set(
        re.findall(r"--output (?:score|time)", str(error.value))
    )


def test_a_random_design_is_settled_by_its_outputs():
    runs = read("a,b,y\n0.1,0.7,1\n0.4,0.2,2\n0.9,0.5,3\n", outputs=["y"])
    assert columns(runs) == (["a", "b"], ["y"])


def test_a_plain_table_with_runs_and_steps_is_reduced():
    text = "Run,Tick,n,y\nb,1,2,8\na,0,1,1\nb,0,2,4\na,5,1,2\n"
    runs = read(text, inputs=["n"], reduce="mean")
    assert (runs.inputs, outputs(runs), runs.steps.tolist()) == ({"n": [1, 2]}, {"y": [1.5, 6]}, [5, 1])
    with pytest.raises(TrackerError, match="If time counts the steps"):
        read(text.replace("Tick", "time"), inputs=["n"])


def test_parquet_and_frames_read_as_their_csv_does():
    clean = read(PLAIN.replace(",7,", ",,"), inputs=["rate", "scheme"])
    assert clean.failures == {3: "score is empty"}
    frame = pd.read_csv("runs.csv").astype({"scheme": "category", "score": "float32", "time": "Int64"})
    frame.set_index("rate").to_parquet("runs.data")
    for source in (frame, "runs.data"):
        assert content(read_runs(source, inputs=["rate", "scheme"])) == content(clean)
    with pytest.raises(TrackerError, match="row 1: rate is empty"):
        read_runs(frame.assign(rate=[1, None, 2, 2]), inputs=["rate", "scheme"])


def test_only_a_first_column_called_index_numbers_the_rows():
    assert columns(read("index,n,y\n0,1,2\n", inputs=["n"])) == (["n"], ["y"])
    assert columns(read("n,y,index\n1,2,0.4\n", inputs=["n"])) == (["n"], ["y", "index"])


def test_a_large_integer_keeps_its_digits():
    assert read(f"key,y\n{2**60 + 1},1\n", inputs=["key"]).inputs == {"key": [2**60 + 1]}


def test_files_past_the_limits_or_of_another_kind_are_refused(monkeypatch):
    with Path("huge.csv").open("wb") as file:
        file.truncate(sources.MAX_BYTES + 1)
    Path("cut.parquet").write_bytes(b"PAR1\x15")
    Path("latin.csv").write_bytes(b"a,b\n1,caf\xe9\n")
    pd.DataFrame({"a": range(6), "b": 1}).to_parquet("long.parquet")
    monkeypatch.setattr("tracker.tables.sheets.MAX_CELLS", 11)
    for name, message in {
        "huge.csv": "limit of 500 MB",
        "long.parquet": "limit of 11 cells",
        "cut.parquet": "cannot be read as Parquet",
        "latin.csv": "not UTF-8 text, at line 2",
        "absent.csv": "Check the path",
    }.items():
        with pytest.raises(TrackerError, match=f"{name}.*{message}"):
            read_runs(name)
