"""The largest requests accepted. A model states the limits on its own parameters."""

from numbers import Integral, Real

from tracker.sim.inputs import TrackerError

DEFAULT_WINDOW = 128

MAX_STARTS = 1_000_000
MAX_START_NUMBERS = 100_000_000  # over all the starts of a request: 800 MB
MAX_RUNS_A_START = 10_000_000
MAX_RUNS = 100_000_000
MAX_VALUE_RUNS = 10_000_000  # the value learner holds a state or more of each in memory
MAX_POINT_VALUES = 30_000_000  # parameters, over all the points of a sweep
MAX_MEASURE = 1e9  # steps or seconds
MAX_BUDGET = 10**12
MAX_CANDIDATES = 50
MAX_RUNS_A_TARGET = 100_000
MAX_PROPOSALS = 100  # the budget of the paper's methods, which make a point for each run
MAX_WINDOW = 4_096
MAX_FRAMES = 1_000
MAX_EPOCHS = 10_000
MAX_WORKERS = 1_024
MAX_CHECKED_RUNS = 100_000
MAX_SHARDS = 10_000
MAX_SENT_BYTES = 200_000_000  # of a model's files, to a cluster's worker
MAX_SEED = 2**32 - 1
MAX_FILE_BYTES = 50_000_000


def whole_number(name: str, value: int, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= value <= highest:
        raise TrackerError(f"{name} cannot be {value!r}. Give a whole number from {lowest:,} to {highest:,}.")
    return int(value)


def above_zero(name: str, value: float | None, unit: str) -> float | None:
    if value is not None and not (isinstance(value, Real) and 0 < value <= MAX_MEASURE):
        raise TrackerError(f"{name} cannot be {value!r}. Give a number of {unit} above 0.")
    return None if value is None else float(value)


def check_size(starts: int, runs: int, start_width: int, noun: str = "starts") -> None:
    whole_number(noun, starts, 1, MAX_STARTS)
    whole_number("runs", runs, 1, MAX_RUNS_A_START)
    if starts * runs > MAX_RUNS:
        raise TrackerError(
            f"{starts:,} {noun} × {runs:,} runs is past the limit of {MAX_RUNS:,} runs. Ask for fewer."
        )
    if starts * start_width > MAX_START_NUMBERS:
        raise TrackerError(
            f"{starts:,} {noun} of this size are past the limit of {MAX_START_NUMBERS // start_width:,}. "
            f"Ask for fewer {noun}, or use fewer agents."
        )
