"""Gathers what the report's template shows."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version

import numpy as np

from tracker.learn.inverse.scores import median, ratio
from tracker.studies.demonstration import charts, paper
from tracker.studies.demonstration.close_look import CloseLook
from tracker.studies.demonstration.contest import Contest
from tracker.studies.demonstration.folds import Tables
from tracker.studies.demonstration.plan import BUDGETS, CLOSE_LOOK, FULL, Plan
from tracker.studies.pages import render


def write_report(
    plan: Plan,
    seed: int,
    learner_seed: int,
    contests: Mapping[str, Contest],
    tables: Sequence[Tables],
    look: CloseLook,
) -> str:
    variational = {alpha: errors for each in tables for alpha, errors in each.variational.items()}
    return render(
        "demonstration.html",
        plan=plan,
        quick=plan != FULL,
        version=version("tracker"),
        seed=seed,
        learner_seed=learner_seed,
        budgets=BUDGETS,
        close_look=CLOSE_LOOK,
        methods=charts.TITLES,
        contests=contests,
        networks={domain: errors for each in tables for domain, errors in each.networks.items()},
        variational=variational,
        look=look,
        paper=paper,
        median=median,
        ratio=ratio,
        np=np,
        pictures={
            "differences": charts.differences(contests),
            "sizes": charts.by_size(plan.sizes, look.by_size, contests[CLOSE_LOOK].floor),
            "losses": charts.losses(variational),
            "cloud": charts.cloud(look.cloud, contests[CLOSE_LOOK].floor),
        },
    )
