"""The paper's four hypotheses, judged by paired differences in F1."""

from dataclasses import dataclass

import numpy as np

from tracker.learn.scores import MEAN
from tracker.sampling.conditions import CONDITIONS
from tracker.studies.sampling import paper
from tracker.studies.sampling.findings import Findings
from tracker.studies.sampling.plan import EQUAL_RUNS, GAT, PAPER

SUPPORTED, REFUTED, UNDECIDED = "supported", "refuted", "undecided"
NEGLIGIBLE = 0.01  # a gain in F1 that does not count as one, for a hypothesis of no gain

_INFORMED, _SMALL_MIX, _LARGE_MIX = EQUAL_RUNS
# Number, claim, the set that is to lead, its rivals, where it is scored, and the stand-ins of equal size.
_CLAIMS = [
    (1, "Training on trajectory is best for the trajectory test set.", "trajectory", CONDITIONS, "trajectory",
     {"informed_random": _INFORMED}),
    (2, "Training on informed_random is best over all the test sets.", "informed_random", CONDITIONS, MEAN,
     {"informed_random": _INFORMED}),
    (3, "Mixing trajectory and near_extremes beats any one condition.", "combined2", CONDITIONS, MEAN,
     {"informed_random": _INFORMED, "combined2": _SMALL_MIX}),
    (4, "Adding informed_random to that mix gains nothing.", "combined3", ["combined2"], MEAN,
     {"combined2": _LARGE_MIX}),
]  # fmt: skip


@dataclass(frozen=True)
class Lead:
    rival: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Verdict:
    setting: str
    word: str
    lead: Lead  # over the rival that decides it


@dataclass(frozen=True)
class Hypothesis:
    number: int
    claim: str
    paper: str
    verdicts: list[Verdict]  # the paper's preset first


def judge(findings: Findings) -> list[Hypothesis]:
    hypotheses = []
    for number, claim, leader, rivals, test, equals in _CLAIMS:
        settings = {"Paper's preset": (PAPER, {}), "Our GAT": (GAT, {}), "Our GAT, equal runs": (GAT, equals)}
        verdicts = []
        for setting, (learner, swap) in settings.items():
            leads = [
                lead(findings, (swap.get(leader, leader), learner), (swap.get(rival, rival), learner), test)
                for rival in rivals
                if rival != leader
            ]
            verdicts.append(Verdict(setting, *(no_gain if number == 4 else beats_all)(leads)))
        hypotheses.append(Hypothesis(number, claim, paper.VERDICTS[number], verdicts))
    return hypotheses


def lead(
    findings: Findings,
    ahead: tuple[str, str] | tuple[str, str, int],
    behind: tuple[str, str] | tuple[str, str, int],
    test: str = MEAN,
) -> Lead:
    """How far one blend, learner and window is ahead of another, with a 95% interval."""
    column, sides = [*CONDITIONS, MEAN].index(test), []
    for which in (ahead, behind):
        scores = findings.scores(*which)
        sides.append((scores.f1.get(test, scores.mean), findings.resampled(*which)[:, column]))
    low, high = np.nanquantile(sides[0][1] - sides[1][1], [0.025, 0.975])
    return Lead(behind[0], sides[0][0] - sides[1][0], low, high)


def beats_all(leads: list[Lead]) -> tuple[str, Lead]:
    worst, least_sure = min(leads, key=lambda each: each.high), min(leads, key=lambda each: each.low)
    if worst.high < 0:
        return REFUTED, worst
    return SUPPORTED if least_sure.low > 0 else UNDECIDED, least_sure


def no_gain(leads: list[Lead]) -> tuple[str, Lead]:
    [gain] = leads
    return REFUTED if gain.low > 0 else SUPPORTED if gain.high < NEGLIGIBLE else UNDECIDED, gain
