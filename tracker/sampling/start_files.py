"""Turns a start file, or a DataFrame like one, into starts."""

import os
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracker.cases import World
from tracker.files import read_text
from tracker.running.session import Session
from tracker.sim.contract import Floats, Ints, StartRows, StateModel
from tracker.sim.inputs import RowError, TrackerError, choose, normalise
from tracker.tables.columns import Column, plain_names, read_numbers
from tracker.tables.grids import first_lines
from tracker.tables.sheets import INDEX, Sheet, TableSource, from_frame, from_text, locating_errors

_NAME = "start"


@dataclass(frozen=True)
class StartGroup:
    """The starts that share a world."""

    world: World
    starts: Floats
    places: Ints  # among all the starts


@dataclass(frozen=True)
class NamedStarts:
    names: list[int | str]  # in the order of their first rows
    groups: list[StartGroup]


def read_starts(session: Session, source: TableSource | None) -> NamedStarts:
    """Without a source, the model's default start."""
    if source is None:
        return NamedStarts(
            [0], [StartGroup(session.world, session.default_case().starts, np.zeros(1, np.int64))]
        )
    if not isinstance(model := session.world.model, StateModel):
        raise TrackerError(f"{model.name} cannot begin from a given state. Leave the starts out.")
    known, is_file = (_NAME, *model.start_columns), isinstance(source, str | os.PathLike)
    text = read_text(source) if is_file else ""
    with locating_errors(source if is_file else "The starts", has_lines=is_file):
        sheet = _from_text(text, known) if is_file else from_frame(source, keep_numbers=True)
        return _gather(session, model, _known_columns(sheet, known), sheet.separator)


def _from_text(text: str, known: tuple[str, ...]) -> Sheet:
    required = known[1]
    candidates = [line for line in first_lines(text) if required in map(normalise, line.cells)]
    if not candidates:
        raise TrackerError(f"no header with a `{required}` column. Begin with the line: {','.join(known)}")
    # A title may use the required word too, so the line that names the most columns wins.
    header = max(candidates, key=lambda line: sum(normalise(cell) in known for cell in line.cells))
    try:
        _check_header([normalise(name) for name in header.cells if name], known)
    except TrackerError as error:
        raise RowError(header.number, str(error)) from None
    return from_text(text, header, short_rows=True)


def _check_header(header: list[str], known: tuple[str, ...]) -> None:
    for name in header:
        # While a column is missing, an unknown one may be it under another name.
        if not set(known) <= set(header):
            choose("column", name, known)
        if name in known and header.count(name) > 1:
            raise TrackerError(f"The column {name} appears twice. Keep one.")
    if known[1] not in header:
        raise TrackerError(f"no `{known[1]}` column. The columns are: {', '.join(known)}")


def _known_columns(sheet: Sheet, known: tuple[str, ...]) -> dict[str, Column]:
    """With an empty one for each that is left out."""
    given = [replace(column, name=normalise(column.name)) for column in sheet.columns if column.name != INDEX]
    _check_header([column.name for column in given], known)
    if not len(places := given[0].places):
        raise TrackerError("no rows under the header. Add one row for each agent.")
    empty = {name: Column(name, pa.nulls(len(places), pa.float64()), places) for name in known}
    return empty | {column.name: column for column in given}


def _gather(session: Session, model: StateModel, columns: dict[str, Column], separator: str) -> NamedStarts:
    required, *others = (columns[name] for name in model.start_columns)
    words = required.cells.cast(pa.string()).fill_null("").dictionary_encode()
    numbers = np.reshape(read_numbers(others, separator), (len(others), len(words)))
    names, owner = _names(columns[_NAME])
    rows, sizes = np.argsort(owner, kind="stable"), np.bincount(owner)
    firsts, groups = np.cumsum(sizes) - sizes, []
    for size in dict.fromkeys(sizes.tolist()):
        places = np.flatnonzero(sizes == size)
        chosen = rows[firsts[places, None] + np.arange(size)]
        given = StartRows(
            required.places[chosen],
            words.indices.to_numpy()[chosen],
            words.dictionary.to_pylist(),
            numbers.take(chosen, axis=1),
        )
        parameters, starts = model.read_starts(session.given, given, session.seed)
        groups.append(StartGroup(World(model, parameters), starts, places))
    return NamedStarts(names, groups)


def _names(given: Column) -> tuple[list[int | str], Ints]:
    """The starts' names, and the place among them of each row's."""
    column, empty = given.cells, given.empty()
    if empty.all():
        return [0], np.zeros(len(empty), np.int64)
    given.refuse(empty, "Name the start on every row.")
    if pa.types.is_string(column.type):
        column = pc.utf8_normalize(column, "NFC")  # an accent can be saved in two ways
    encoded = column.dictionary_encode()
    names = encoded.dictionary.cast(pa.string()).to_pylist()
    spellings = {each.casefold(): each for each in names}
    if twin := next((each for each in names if spellings[each.casefold()] != each), None):
        raise TrackerError(f"{twin} and {spellings[twin.casefold()]} may be one start or two. Rename one.")
    return plain_names(names), encoded.indices.to_numpy()
