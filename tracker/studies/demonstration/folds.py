"""The paper's Tables III and IV: its networks' errors over ten folds."""

from dataclasses import dataclass, replace

import numpy as np

from tracker.learn.inverse.method import Floats, Ints, Rows
from tracker.learn.inverse.paper_networks import Kind, Networks, train_networks
from tracker.studies.demonstration.bench import Bench
from tracker.studies.demonstration.plan import ALPHAS, CLOSE_LOOK, FOLDS
from tracker.tracking.backend import Backend
from tracker.tracking.record import recording


@dataclass(frozen=True)
class Errors:
    train: Floats  # MSE [folds]
    test: Floats
    curves: dict[str, Floats]  # [folds, epochs]


@dataclass(frozen=True)
class Tables:
    networks: dict[str, dict[str, Errors]]  # by domain and kind
    variational: dict[float, Errors]  # by α


def cross_validate(bench: Bench) -> Tables:
    model, rows = bench.session.model.name, bench.all_rows
    domains, tables = {model: rows}, Tables({}, {})
    if model == "arm":  # each angle alone
        domains |= {f"problem set {name}": replace(rows, x=rows.x[:, [at]]) for at, name in enumerate("AB")}
    for name, each in domains.items():
        forward, errors = _trained(bench, name, each, "fm")
        reverse = _trained(bench, name, each, "rm")[1]
        through = _trained(bench, name, each, "rm_fm", forward)[1]
        tables.networks[name] = {"rm": reverse, "fm": errors, "rm_fm": through}
    for alpha in ALPHAS if model == CLOSE_LOOK else []:
        tables.variational[alpha] = _trained(bench, model, rows, "variational", forward, alpha)[1]
    return tables


def _trained(
    bench: Bench, domain: str, rows: Rows, kind: Kind, forward: Networks | None = None, alpha: float = 0
) -> tuple[Networks, Errors]:
    held = np.array_split(np.arange(len(rows)), FOLDS)
    shown = [np.delete(np.arange(len(rows)), each) for each in held]
    settings = replace(bench.settings, alpha=alpha)
    networks = train_networks(kind, rows, shown, settings, forward)

    def mse(folds: list[Ints]) -> Floats:
        return np.array(
            [networks.mse(fold, rows[places], settings.seed) for fold, places in enumerate(folds)]
        )

    errors = Errors(mse(shown), mse(held), dict(networks.curves))
    title = f"{domain} {kind}, ten folds" + f", α = {alpha:g}" * (kind == "variational")
    with recording(Backend(bench.session.workspace), bench.session.model.name, title, bench.tags) as record:
        weight = {"alpha": alpha} if kind == "variational" else {}
        record.parameters(
            {
                "domain": domain,
                "method": kind,
                "epochs": settings.epochs,
                "learner_seed": settings.seed,
                **weight,
            }
        )
        record.metrics({"mse/train": errors.train.mean(), "mse/test": errors.test.mean()})
        record.curves({name: curve.mean(axis=0).tolist() for name, curve in errors.curves.items()})
    return networks, errors
