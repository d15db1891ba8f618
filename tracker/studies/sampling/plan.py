"""The trainings that make up the study."""

from dataclasses import asdict, dataclass, replace
from importlib.metadata import version

from tracker.cases import identify
from tracker.learn.presets import PRESETS
from tracker.limits import DEFAULT_WINDOW
from tracker.running.session import StateSession
from tracker.sampling.blends import ADAPTIVE, parse_blend
from tracker.sampling.conditions import SPLITS
from tracker.sampling.datasets import Request, held_out_requests, request
from tracker.studies.sampling.paper import BLENDS
from tracker.training.run import PACKAGES, Learner

PAPER, GAT, TREES, VALUE = LEARNERS = ("gat-paper", "gat", "trees", "value")
MAIN_BLEND = "combined3"
# The paper's blends differ in size. Each of these has as many runs as the sets that it is judged against.
EQUAL_RUNS = {
    "informed_random, equal runs": "informed_random:1000",
    "combined2, equal runs": "trajectory:500,near_extremes:500",
    "combined2, as large as combined3": "trajectory:1667,near_extremes:1667",
}


@dataclass(frozen=True)
class Size:
    shrink: int  # divides every count of starts
    runs: int
    seeds: int
    windows: tuple[int, ...]
    budgets: tuple[str, ...]
    most_epochs: dict[str, int]  # by learner


FULL = Size(1, 30, 3, (64, 128, 256, 512, 1024), ("2.5M", "5M", "10M", "20M", "40M"), {})
QUICK = Size(10, 10, 1, (64, 128, 1024), ("0.5M", "2M"), {PAPER: 2, GAT: 3, VALUE: 6})


@dataclass(frozen=True)
class Cell:
    """One training set with one learner. It is trained once for each seed."""

    blend: str  # as the report calls it
    request: Request
    learner: Learner
    window: int

    def key(self, seed: int) -> str:
        """Changes with anything that would change the result, within one study."""
        wanted, packages = self.request, [version(each) for each in PACKAGES]
        data = [wanted.blend.counts, wanted.blend.exact, wanted.blend.budget, wanted.runs, self.window]
        return str(
            identify(self.blend, data, str(self.learner), asdict(self.learner.settings), seed, packages)
        )


@dataclass(frozen=True)
class Plan:
    cells: list[Cell]
    seeds: range
    tests: list[Request]


def make_plan(session: StateSession, size: Size, first_seed: int) -> Plan:
    def cell(blend: str, name: str, window: int = DEFAULT_WINDOW, budget: str | None = None) -> Cell:
        arch, _, preset = name.partition("-")
        learner = Learner(arch, preset or "default", PRESETS[arch][preset or "default"])
        if name in size.most_epochs:
            learner = replace(learner, settings=replace(learner.settings, epochs=size.most_epochs[name]))
        if budget:
            wanted = request(session, parse_blend(ADAPTIVE, "train", budget=budget), "train")
        else:
            wanted = _request(session, EQUAL_RUNS.get(blend, blend), size)
        return Cell(blend, wanted, learner, 0 if arch == VALUE else window)

    cells = [cell(blend, learner) for learner in LEARNERS for blend in BLENDS]
    cells += [cell(blend, GAT) for blend in EQUAL_RUNS]
    cells += [cell(f"{ADAPTIVE} {budget}", VALUE, budget=budget) for budget in size.budgets]
    # Longest first, so that the runs are replayed only once for their further states.
    cells += [cell(MAIN_BLEND, GAT, window) for window in size.windows[::-1] if window != DEFAULT_WINDOW]
    tests = held_out_requests(session, "test", SPLITS["test"].starts // size.shrink)
    return Plan(cells, range(first_seed, first_seed + size.seeds), tests)


def _request(session: StateSession, text: str, size: Size) -> Request:
    blend = parse_blend(text, "train")
    if size.shrink > 1:
        counts = {condition: count // size.shrink for condition, count in blend.counts.items()}
        blend = replace(blend, name=f"{blend.name} ÷ {size.shrink}", counts=counts)
    return request(session, blend, "train", size.runs)
