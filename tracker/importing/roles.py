"""Decides which columns are inputs and which are outputs, or asks."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from tracker.importing.bookkeeping import RUN, find
from tracker.importing.design import grid_size, levels, looks_set
from tracker.importing.records import Records
from tracker.importing.values import holds_numbers
from tracker.sim.inputs import TrackerError, choose

_MAYBE_STEPS = ("steps", "ticks", "time", "t", "period", "round", "generation", "day", "year")


@dataclass(frozen=True)
class Roles:
    """Each in the order of the file."""

    inputs: list[str]
    outputs: list[str]
    ignored: dict[str, str]


def choose_roles(records: Records, inputs: Sequence[str], outputs: Sequence[str]) -> Roles:
    named_inputs, named_outputs = _resolve(records, inputs), _resolve(records, outputs)
    if both := [name for name in named_inputs if name in named_outputs]:
        raise TrackerError(f"{both[0]} is named as an input and as an output. Choose one.")
    named = {*named_inputs, *named_outputs}
    _check_rows_are_runs(records, named)

    def others(*groups: list[str]) -> list[str]:
        wanted = set().union(*groups) - named
        return [
            name for name, column in records.columns.items() if name in wanted and not column.empty().all()
        ]

    undecided = others(records.undecided)
    inputs = named_inputs or others(records.parameters, undecided)
    outputs = named_outputs or _numeric(records, others(records.reporters, undecided))
    if undecided and not (named_inputs and named_outputs):
        settled = (named_inputs and _are_outputs(records, outputs, inputs, undecided)) or (
            named_outputs and _are_inputs(records, inputs, outputs)
        )
        if not settled:
            candidates = others(records.parameters, records.reporters, undecided)
            raise _question(records, candidates, named_inputs, named_outputs)
    if not outputs:
        remedy = f"--output {shlex.quote(records.step_column)}" if records.step_column else "--output"
        raise TrackerError(f"no column of numbers is left to be an output. Add one, or name one: {remedy}")
    taken = {*inputs, *outputs, records.step_column}
    ignored = {name: _reason(records, name) for name in records.columns if name not in taken}
    of_agents = {name: reason for name, reason in records.set_aside.items() if name not in records.columns}
    return Roles(inputs, outputs, ignored | of_agents)


def _resolve(records: Records, names: Sequence[str]) -> list[str]:
    found = {choose("column", str(name), records.columns | records.set_aside) for name in names}
    if of_agents := sorted(found - records.columns.keys()):
        raise TrackerError(
            f"{of_agents[0]} differs between the agents of a run. Report it for the whole model, as a mean "
            "or a sum, or leave it out."
        )
    return [name for name in records.columns if name in found]


def _check_rows_are_runs(records: Records, named: set[str]) -> None:
    run, clock = find(records.columns, RUN), find(records.undecided, _MAYBE_STEPS)
    if run and clock and clock not in named and levels(records, run) < len(records.firsts):
        raise TrackerError(
            f"{run} repeats, so a row may be a run or one step of it. If {clock} counts the steps, "
            "rename it step. If not, name it with --input or --output."
        )


def _numeric(records: Records, names: list[str]) -> list[str]:
    return [name for name in names if holds_numbers(records.columns[name])]


def _are_outputs(records: Records, rest: list[str], inputs: list[str], undecided: list[str]) -> bool:
    """Not if one of them, or a column of text, looks like an input that the user forgot."""
    swept = [name for name in undecided if looks_set(records, name) and levels(records, name) > 1]
    if any(name not in rest and not records.columns[name].empty().any() for name in swept):
        return False
    crossed = any(grid_size(records, [*inputs, name]) for name in swept)
    return len(rest) < 2 or (_apart(records, rest, inputs) and not crossed)


def _are_inputs(records: Records, rest: list[str], outputs: list[str]) -> bool:
    """They are if they make a full grid, or a sample in which none looks more like a setting than another."""
    if any(records.changes(name).any() for name in rest):
        return False
    varied = [name for name in rest if levels(records, name) > 1]
    sampled = not any(name in records.likely_parameters or looks_set(records, name) for name in varied)
    return len(rest) < 2 or (_apart(records, rest, outputs) and (sampled or grid_size(records, rest) > 0))


def _apart(records: Records, some: list[str], others: list[str]) -> bool:
    """Whether all of one group stand before all of the other."""
    place = list(records.columns).index
    return place(some[-1]) < place(others[0]) or place(others[-1]) < place(some[0])


def _question(records: Records, candidates: list[str], inputs: list[str], outputs: list[str]) -> TrackerError:
    inputs = [*inputs, *(name for name in candidates if name in records.likely_parameters)]
    outputs = [*outputs, *_numeric(records, [name for name in candidates if name not in inputs])]
    undecided = ", ".join(name for name in candidates if name in records.undecided)
    options = [
        f"--{role} {shlex.quote(name)}"
        for role, names in (("input", inputs), ("output", outputs))
        for name in names
    ]
    return TrackerError(
        f"it does not say whether these are inputs or outputs: {undecided}. "
        "Name the inputs with --input and the outputs with --output."
        + (f" Perhaps: {' '.join(options)}" if inputs and outputs else "")
    )


def _reason(records: Records, name: str) -> str:
    column = records.columns[name]
    if name in records.set_aside:
        return records.set_aside[name]
    if column.empty().all():
        return "empty"
    if name in records.parameters:
        return "a parameter that --input leaves out"
    return "not named" if holds_numbers(column) else "text or lists, not numbers"
