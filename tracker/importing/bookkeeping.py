"""The columns that keep track of runs, and describe neither a setting nor a result."""

import re
from collections.abc import Collection, Iterable

from tracker.tables.sheets import INDEX

RUN = ("runid", "runnumber", "run")
STEP = ("step", "tick", "timestep")
ITERATION = ("iteration", "replicate", "replication", "repetition", "rep")
SEED = ("seed", "rng", "randomseed")
AGENT = ("agentid",)

_REASONS = {
    **dict.fromkeys(RUN, "the run's number"),
    **dict.fromkeys(ITERATION, "the replicate's number"),
    **dict.fromkeys(SEED, "the run's seed"),
    **dict.fromkeys((INDEX, "unnamed:0"), "the row's number"),
}


def key(name: str) -> str:
    """The same for `RunId`, `run_id` and `[run id]`."""
    return re.sub(r"[\s_.\[\]-]", "", name.lower())


def find(names: Collection[str], keys: Iterable[str]) -> str | None:
    return next((name for wanted in keys for name in names if key(name) == wanted), None)


def bookkeeping(names: Iterable[str]) -> dict[str, str]:
    """Those of these columns that keep the books, with what each holds."""
    # Further along, a column called index is more likely a measure, such as an index of segregation.
    keys = {name: INDEX if (at, key(name)) == (0, "index") else key(name) for at, name in enumerate(names)}
    return {name: _REASONS[each] for name, each in keys.items() if each in _REASONS}
