"""`tracker.dataset` and `tracker.datasets`"""

import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tracker.cases import identify
from tracker.files import check_target, whole_file
from tracker.showing.blocks import Result
from tracker.showing.summaries import datasets as summaries
from tracker.sim.inputs import TrackerError, choose, normalise
from tracker.store.database import Store
from tracker.store.datasets import IMPORTED, StoredDataset, read_datasets, read_table, summarise_outputs
from tracker.workspace import PathLike, Workspace

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

log = logging.getLogger("tracker")

_NAME_LENGTH = 100
_FILE_NAME_LENGTH = 50  # a character can take four of the 255 bytes allowed


@dataclass(frozen=True)
class Dataset(StoredDataset, Result):
    inputs: list[str]
    workspace: str

    describe = summaries.dataset

    @property
    def origin(self) -> str:
        """For a title."""
        return f"from {self.source}" if self.model == IMPORTED else f"of {self.model} ({self.source})"

    def to_table(self, most: int | None = None) -> pa.Table:
        """A row for each run: its inputs, its outputs (null if it failed), and then how it went."""
        with Store(Workspace(self.workspace).store).reading() as transaction:
            return read_table(transaction, self, most)

    def to_frame(self) -> "pd.DataFrame":
        """`to_table`, as a DataFrame."""
        return self.to_table().to_pandas()

    def summary(self) -> dict[str, dict[str, float | None]]:
        """Each output's mean, least and most, over the runs that did not fail."""
        with Store(Workspace(self.workspace).store).reading() as transaction:
            return dict(zip(self.outputs, summarise_outputs(transaction, self), strict=True))

    def figure(self) -> "Figure":
        """Each output against each input."""
        from tracker.sweeps.figure import MOST_RUNS, dataset_figure

        runs = self.to_table(MOST_RUNS)
        shown = f"{len(runs):,} of " * (len(runs) < self.runs)
        outputs = runs.column_names[len(self.inputs) :][: len(self.outputs)]
        return dataset_figure(
            f"{self.name}: {shown}{self.runs:,} runs {self.origin}", self.axes, outputs, runs
        )

    def save_plot(self, file: PathLike | None = None) -> str:
        """Write `figure`, by default among the workspace's reports. Returns the path."""
        return save_figure(self, self.figure(), file)


class Datasets(Result, list[Dataset]):
    describe = summaries.datasets


def dataset(name: str, *, workspace: PathLike | None = None) -> Dataset:
    """The dataset that a sweep or an import made under this name."""
    found = {each.name: each for each in datasets(workspace=workspace)}
    if not found:
        raise TrackerError(summaries.NO_DATASETS)
    chosen = found[choose("dataset", name, found)]
    if chosen.points_missing:
        lack = f"{chosen.name} lacks {chosen.points_missing:,} points, which are in shards not yet merged."
        if not chosen.points:
            raise TrackerError(lack)
        log.warning(lack)
    return chosen


def datasets(*, workspace: PathLike | None = None) -> Datasets:
    place = Workspace(workspace)
    if not place.store.exists():
        return Datasets()
    with Store(place.store).reading() as transaction:
        return Datasets(Dataset(**fields_of(each, place)) for each in read_datasets(transaction))


def fields_of(stored: StoredDataset, workspace: Workspace) -> dict[str, Any]:
    """Those of a `Dataset`, for a result that extends it."""
    return {**vars(stored), "inputs": [axis.name for axis in stored.axes], "workspace": str(workspace.folder)}


def check_name(name: str) -> str:
    if not (isinstance(name, str) and 0 < len(normalise(name)) <= _NAME_LENGTH and name.isprintable()):
        raise TrackerError(f"A dataset cannot be named {name!r:.60}. Give 1 to {_NAME_LENGTH} characters.")
    return normalise(name)


def check_plot(file: PathLike) -> Path:
    return check_target(file, ".png", ".svg", ".pdf")


def save_figure(about: Dataset, figure: "Figure", file: PathLike | None, ending: str = "") -> str:
    """Without a file, among the workspace's reports. Returns the path."""
    if file is None:
        stem = re.sub(r"\W", "_", about.name)[:_FILE_NAME_LENGTH]
        if stem != about.name:  # or two datasets could share a file
            stem += f"-{identify(about.name):016x}"[:7]
        path = Workspace(about.workspace).reports / f"{stem}{ending}.png"
        path.parent.mkdir(exist_ok=True)
    else:
        path = check_plot(file)
    with whole_file(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=110)
    return str(path)
