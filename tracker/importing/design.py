"""What the values in a column say about whether it was set or measured."""

from collections.abc import Iterable

import numpy as np

from tracker.importing.records import Records, codes


def levels(records: Records, name: str) -> int:
    return int(codes(records.by_run(name)).max()) + 1


def looks_set(records: Records, name: str) -> bool:
    """It holds still within a run, and its values recur."""
    return levels(records, name) <= max(1, len(records.firsts) / 2) and not records.changes(name).any()


def grid_size(records: Records, names: Iterable[str]) -> int:
    """How many combinations the columns have, if each that could occur does so equally often. Else 0."""
    combination, size = np.zeros(len(records.firsts), np.int64), 1
    for name in names:
        values = codes(records.by_run(name))
        count = int(values.max()) + 1
        combination, size = combination * count + values, size * count
        if size > len(values) or records.changes(name).any():
            return 0
    return 0 if np.ptp(np.bincount(combination, minlength=size)) else size
