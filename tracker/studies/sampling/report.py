"""Gathers what the report's template shows."""

from functools import partial
from importlib.metadata import version

import numpy as np

from tracker.learn.scores import SAMPLED
from tracker.limits import DEFAULT_WINDOW
from tracker.sampling.conditions import CONDITIONS
from tracker.studies.pages import render
from tracker.studies.sampling import charts, paper
from tracker.studies.sampling.findings import Findings
from tracker.studies.sampling.hypotheses import NEGLIGIBLE, Hypothesis, lead
from tracker.studies.sampling.plan import GAT, LEARNERS, MAIN_BLEND, PAPER


def write_report(findings: Findings, hypotheses: list[Hypothesis], quick: bool) -> str:
    session, datasets = findings.session, charts.training_sets(findings)
    reported, ceiling = np.array(list(paper.F1.values())), findings.ceiling()
    ours = [findings.scores(blend, PAPER, labels=SAMPLED).intervals for blend in paper.BLENDS]
    low, high = np.array([[each[test] for test in CONDITIONS] for each in ours]).transpose(2, 0, 1)
    return render(
        "sampling.html",
        quick=quick,
        version=version("tracker"),
        session=session,
        in_papers_world=not session.world.changes
        and session.slow_threshold == session.model.slow_threshold(session.world.parameters),
        findings=findings,
        lead=partial(lead, findings),
        blends=paper.BLENDS,
        main_blend=MAIN_BLEND,
        budgets=findings.adaptive_blends,
        windows=sorted(
            at for blend, learner, at in findings.outcomes if (blend, learner) == (MAIN_BLEND, GAT)
        ),
        default_window=DEFAULT_WINDOW,
        tests=list(CONDITIONS),
        learners={each: charts.TITLES[each] for each in LEARNERS},
        ranking=sorted(CONDITIONS, key=lambda each: -findings.scores(each, PAPER, labels=SAMPLED).mean),
        paper_f1=paper.F1,
        ceiling=ceiling,
        paper_above_ours=int((reported > high).sum()),
        paper_below_ours=int((reported < low).sum()),
        paper_above_ceiling=int((reported > [ceiling.intervals[test][1] for test in CONDITIONS]).sum()),
        hypotheses=hypotheses,
        negligible=NEGLIGIBLE,
        drawn_nodes=charts.DRAWN_NODES,
        pictures={
            "cost": charts.error_by_cost(findings),
            "confusions": {each: charts.confusions(findings, each) for each in (PAPER, GAT)},
            "embeddings": charts.embeddings(findings),
            "mix": charts.state_mix(findings, datasets),
            "graph": charts.state_graph(findings, datasets["trajectory"]),
        },
    )
