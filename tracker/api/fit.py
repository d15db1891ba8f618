"""`tracker.fit`"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import TYPE_CHECKING, Any

from tracker import limits
from tracker.api.dataset import Dataset, dataset
from tracker.inverting.examples import Examples, read_examples
from tracker.inverting.simulator import require_maker
from tracker.learn.inverse.catalogue import DEFAULT, METHODS, method_class
from tracker.learn.inverse.method import Refusal, Settings
from tracker.running.session import Session
from tracker.sim.inputs import TrackerError, choose, normalise
from tracker.store.database import Store
from tracker.workspace import PathLike, Workspace

if TYPE_CHECKING:
    from tracker.inverting.fits import Fit

log = logging.getLogger("tracker")

_SPELLINGS = {"rm+fm": "rm_fm", "amf": "amf+", "amf_plus": "amf+", "nearest_row": "nearest"}


def fit(
    name: str,
    *,
    method: str = DEFAULT,
    alpha: float | None = None,
    epochs: int | None = None,
    learner_seed: int = 0,
    model: Any = None,
    workspace: PathLike | None = None,
    progress: bool = True,
) -> "Fit":
    """Learn the mappings between a dataset's parameters and its outputs, and log them to MLflow.

    `epochs` is for the paper's networks, and `alpha` for its variational one. With `model`, the dataset
    must have been made by that model as it is now.
    """
    method = choose_method(method)
    settings = _settings(method, learner_seed, alpha=alpha, epochs=epochs)
    found, examples = open_dataset(name, workspace)
    if model is not None:
        with Session("fit", workspace, model, progress=progress) as session:
            require_maker(session, examples)

    from tracker.inverting.fits import fit_and_log
    from tracker.tracking.backend import Backend

    with refusals():
        return fit_and_log(Backend(Workspace(found.workspace)), examples, method, settings, progress, {})[0]


def choose_method(typed: str) -> str:
    return choose("method", _SPELLINGS.get(normalise(typed), typed), METHODS)


def open_dataset(name: str, workspace: PathLike | None) -> tuple[Dataset, Examples]:
    found = dataset(name, workspace=workspace)
    examples = read_examples(Store(Workspace(workspace).store), found)
    if failed := found.runs - len(examples.rows):
        log.warning(f"{failed:,} of the {found.runs:,} runs of {found.name} failed, and are left out.")
    return found, examples


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except Refusal as error:
        raise TrackerError(str(error)) from None


def _settings(method: str, seed: int, **options: Any) -> Settings:
    given = {name: value for name, value in options.items() if value is not None}
    if "epochs" in given:
        limits.whole_number("epochs", given["epochs"], 1, limits.MAX_EPOCHS)
    if not (isinstance(alpha := given.get("alpha", 0), Real) and 0 <= float(alpha) <= 1):
        raise TrackerError(f"alpha cannot be {alpha!r}. Give a weight from 0 to 1.")
    for name in given:
        if name not in method_class(method).uses:
            raise TrackerError(f"The method {method} has no {name}. Leave it out.")
    return Settings(limits.whole_number("learner_seed", seed, 0, limits.MAX_SEED), **given)
