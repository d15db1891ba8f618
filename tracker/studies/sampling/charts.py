"""The report's pictures."""

import networkx as nx
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter
from safetensors.torch import load
from scipy.sparse import csr_array
from sklearn.decomposition import PCA

from tracker.learn.gat import GAT as Network
from tracker.learn.gat_training import embed
from tracker.learn.presets import GraphSettings
from tracker.learn.scores import MEAN, PRECISE, Scores
from tracker.sampling.blends import ADAPTIVE
from tracker.sampling.conditions import CONDITIONS
from tracker.sampling.datasets import Dataset, build_dataset
from tracker.sampling.graphs import LoadedGraph
from tracker.showing.palette import COLOURS, FAST_COLOUR, SLOW_COLOUR
from tracker.studies.sampling.findings import Findings
from tracker.studies.sampling.paper import BLENDS
from tracker.studies.sampling.plan import GAT, LEARNERS, MAIN_BLEND, PAPER, VALUE
from tracker.tracking.models import WEIGHTS
from tracker.training.confusion import draw_confusion

TITLES = {PAPER: "GAT, paper's preset", GAT: "GAT, our default", "trees": "Trees", VALUE: "Value"}
DRAWN_NODES = 120


def error_by_cost(findings: Findings) -> Figure:
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    panels = figure.subplots(1, len(LEARNERS), sharex=True, sharey=True)
    for axes, learner in zip(panels, LEARNERS, strict=True):
        for blend, colour, marker in zip(BLENDS, COLOURS[:4] + COLOURS[5:], "os^vDP", strict=True):
            steps, scores = findings.outcome(blend, learner).steps, findings.scores(blend, learner)
            axes.errorbar([steps / 1e6], *_errors([scores]), fmt=marker, color=colour, label=blend)
        axes.set(title=TITLES[learner], xscale="log", yscale="log")
        axes.grid(color="0.9")
    budgets = findings.adaptive_blends
    steps_spent = [findings.outcome(blend, VALUE).steps / 1e6 for blend in budgets]
    errors = _errors([findings.scores(blend, VALUE) for blend in budgets])
    panels[-1].errorbar(steps_spent, *errors, fmt=".-", color="black", linewidth=1, label=ADAPTIVE)
    for axis, style in (
        (panels[0].xaxis, StrMethodFormatter("{x:g}")),
        (panels[0].yaxis, PercentFormatter(1, 0)),
    ):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(style)
        axis.set_minor_formatter(NullFormatter())
    panels[0].set_ylabel("Error: 1 − mean F1")
    figure.supxlabel("Simulated steps, in millions", fontsize="medium")
    figure.legend(*panels[-1].get_legend_handles_labels(), loc="outside upper center", ncols=7, frameon=False)
    return figure


def _errors(scores: list[Scores]) -> tuple[np.ndarray, np.ndarray]:
    """1 − F1, and the lengths of its bars."""
    means = np.array([each.mean for each in scores])
    low, high = np.array([each.intervals[MEAN] for each in scores]).T
    return 1 - means, np.maximum([high - means, means - low], 0)


def confusions(findings: Findings, learner: str) -> Figure:
    figure = Figure(figsize=(10, 6.6), layout="constrained")
    grid = figure.subplots(len(CONDITIONS), len(BLENDS))
    for column, blend in zip(grid.T, BLENDS, strict=True):
        scores = findings.scores(blend, learner)
        for axes, test in zip(column, CONDITIONS, strict=True):
            draw_confusion(axes, np.rint(np.divide(scores.confusion[test], len(findings.plan.seeds))))
            axes.set(xlabel="", ylabel=test)
            axes.label_outer(remove_inner_ticks=True)
        column[0].set_title(blend, fontsize="medium")
    figure.supxlabel("Predicted class", fontsize="medium")
    figure.supylabel("Test set and true class", fontsize="medium")
    return figure


def embeddings(findings: Findings) -> Figure:
    figure, exam = Figure(figsize=(10, 7), layout="constrained"), findings.exam
    slow = np.hstack(list(exam.truths[PRECISE].values()))
    success = np.hstack([each.labels.success_rate for each in exam.datasets.values()])
    order = np.random.default_rng(0).permutation(len(slow))  # so that no test set covers the others
    for (by_class, by_success), learner in zip(figure.subplots(2, 2), (PAPER, GAT), strict=True):
        x, y = PCA(2).fit_transform(_embedded(findings, learner))[order].T
        by_class.scatter(x, y, 6, np.where(slow[order], SLOW_COLOUR, FAST_COLOUR), alpha=0.6, linewidths=0)
        by_class.legend(handles=_class_marks(), frameon=False)
        dots = by_success.scatter(x, y, 6, success[order], vmin=0, vmax=1, linewidths=0)
        figure.colorbar(dots, label="Share of runs that choose the best site")
        by_class.set(title=f"{TITLES[learner]}: by class", xticks=[], yticks=[])
        by_success.set(title="by success", xticks=[], yticks=[])
    return figure


def _embedded(findings: Findings, learner: str) -> np.ndarray:
    outcome, session = findings.outcome(MAIN_BLEND, learner), findings.session
    settings, training = outcome.cell.learner.settings, outcome.trainings[0]
    assert isinstance(settings, GraphSettings)
    network = Network(
        len(session.model.feature_names(session.world.parameters)), settings.hidden_channels, settings.heads
    )
    network.load_state_dict(load(findings.backend.read_artifact(training.mlflow_run_id, WEIGHTS)))
    graphs = findings.exam.graphs(session).values()
    return np.vstack([embed(network, graph, settings, training.learner_seed) for graph in graphs])


def _class_marks() -> list[Line2D]:
    classes = {"slow start": SLOW_COLOUR, "fast start": FAST_COLOUR}
    return [Line2D([], [], marker="o", linestyle="", color=classes[name], label=name) for name in classes]


def state_mix(findings: Findings, datasets: dict[str, Dataset]) -> Figure:
    figure, session = Figure(figsize=(10, 2.8), layout="constrained"), findings.session
    axes = figure.subplots()
    scenes = [session.model.scene(session.world.parameters, each.cases.starts) for each in datasets.values()]
    left = np.zeros(len(scenes))
    for index, kind in enumerate(scenes[0].kinds):
        shares = np.array([np.mean(scene.agent_kinds == index) for scene in scenes])
        bars = axes.barh(list(datasets), shares, left=left, color=COLOURS[index], label=kind)
        texts = [f"{share:.0%}" if share > 0.03 else "" for share in shares]
        axes.bar_label(bars, texts, label_type="center", color="white", fontweight="bold")
        left += shares
    axes.set(xlim=(0, 1), xticks=[])
    axes.invert_yaxis()
    figure.legend(loc="outside right center", frameon=False)
    return figure


def state_graph(findings: Findings, dataset: Dataset) -> Figure:
    """The busiest corner of a graph, grown from its most visited node along the most travelled edges."""
    graph = LoadedGraph(findings.session, dataset)
    source, target, count = (graph.edges[name].to_numpy() for name in ("source", "target", "count"))
    counts = csr_array((count, (source, target)), (graph.size.nodes,) * 2)
    visits, pull, chosen = counts.sum(axis=1), np.zeros(graph.size.nodes), list[int]()
    pull[visits.argmax()] = 1
    while len(chosen) < DRAWN_NODES and pull.max() > 0:
        chosen.append(int(pull.argmax()))
        pull += counts[[chosen[-1]]].toarray()[0]
        pull[chosen] = 0
    drawn = nx.from_scipy_sparse_array(counts[chosen][:, chosen])
    drawn.remove_edges_from(list(nx.selfloop_edges(drawn)))

    votes = np.bincount(graph.roots, np.where(dataset.labels.slow, 1, -1), graph.size.nodes)[chosen]
    colours = np.select([votes > 0, votes < 0], [SLOW_COLOUR, FAST_COLOUR], "#c8c8c8")
    weights = np.array([weight for *_, weight in drawn.edges(data="weight")])
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    nx.draw(
        drawn,
        nx.kamada_kawai_layout(drawn, weight=None),
        figure.subplots(),
        node_size=400 * np.sqrt(visits[chosen] / visits.max()),
        node_color=colours,
        edge_color="0.6",
        width=3 * np.sqrt(weights / weights.max(initial=1)),
    )
    other = Line2D([], [], marker="o", linestyle="", color="#c8c8c8", label="passed through")
    figure.legend(handles=[*_class_marks(), other], loc="outside right upper", frameon=False)
    return figure


def training_sets(findings: Findings) -> dict[str, Dataset]:
    return {
        each: build_dataset(findings.session, findings.outcome(each, GAT).cell.request) for each in CONDITIONS
    }
