"""From a file or a DataFrame to runs: find the format, choose the columns, reduce the steps."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tracker.files import read_text
from tracker.importing import behavior_space, sources
from tracker.importing.frames import read_frame
from tracker.importing.records import Records
from tracker.importing.roles import choose_roles
from tracker.importing.scenarios import expand_scenarios, reject_scenario_addresses
from tracker.importing.spreadsheets import read_spreadsheet
from tracker.importing.values import read_values
from tracker.sim.contract import Floats, Ints
from tracker.sim.inputs import choose
from tracker.tables.sheets import Sheet, TableSource, from_frame, from_text, locating_errors

REDUCTIONS = ("last", "mean")


@dataclass(frozen=True)
class ImportedRuns:
    """Runs in the order of their numbers, or else of their rows. Columns keep the file's own names."""

    format: str  # for people
    inputs: dict[str, list[Any]]  # one JSON value a run
    outputs: dict[str, Floats]  # NaN only in failed runs
    steps: Ints  # each run's last step, or 0 where the file has none
    failures: dict[int, str]  # by the run's place
    ignored: dict[str, str]  # why a column is neither input nor output


def read_runs(
    source: TableSource, inputs: Sequence[str] = (), outputs: Sequence[str] = (), reduce: str = "last"
) -> ImportedRuns:
    mean = choose("reduction", reduce, REDUCTIONS) == "mean"
    inputs, outputs = ([names] if isinstance(names, str) else names for names in (inputs, outputs))
    label, text, frame, kind = "The runs", None, source, "DataFrame"
    if isinstance(source, str | os.PathLike):
        label = str(source)
        if sources.is_parquet(source):
            frame, kind = sources.read_parquet(source), "Parquet"
        else:
            text = read_text(source, sources.MAX_BYTES)
    with locating_errors(label, has_lines=text is not None):
        if text is None:
            records = _from_sheet(from_frame(expand_scenarios(frame), kind))
        else:
            records = _from_text(text, [*inputs, *outputs], mean)
        roles = choose_roles(records, inputs, outputs)
        if "scenario" in roles.inputs:
            reject_scenario_addresses(records.columns["scenario"])
        given, measured, failures = read_values(records, roles.inputs, roles.outputs, mean)
    return ImportedRuns(
        records.format, given, measured, records.steps[records.lasts], failures, roles.ignored
    )


def _from_text(text: str, named: list[str], mean: bool) -> Records:
    header = behavior_space.find_header(text)
    if header and behavior_space.is_spreadsheet(header):
        return read_spreadsheet(text, header, mean)
    return _from_sheet(from_text(text, header or sources.find_header(text, named)))


def _from_sheet(sheet: Sheet) -> Records:
    return behavior_space.read_table(sheet) or read_frame(sheet)
