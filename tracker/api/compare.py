"""`tracker.compare` and `tracker.ui`"""

from dataclasses import asdict, dataclass
from html import escape
from typing import TYPE_CHECKING, Self

from tracker.limits import whole_number
from tracker.showing.blocks import Result
from tracker.showing.summaries import learning as summaries
from tracker.sim.inputs import TrackerError
from tracker.tracking.backend import Backend, comparison_link
from tracker.tracking.record import LoggedTraining, read_back
from tracker.tracking.server import Server
from tracker.workspace import PathLike, Workspace

if TYPE_CHECKING:
    import pandas as pd

_LINKED_RUNS = 12


@dataclass(frozen=True)
class Comparison(Result):
    runs: list[LoggedTraining]  # best first, among those tested alike

    describe = summaries.compare

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.json_normalize([asdict(run) for run in self.runs])


@dataclass(frozen=True)
class UI:
    """A running MLflow UI. It stops with `stop`, at the end of a `with` block, or when Python exits."""

    link: str
    server: Server | None  # None when the UI is a lab's own

    def stop(self) -> None:
        if self.server:
            self.server.stop()

    def _repr_html_(self) -> str:
        return f'<a href="{escape(self.link)}" target="_blank">Open the MLflow UI</a>'

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def compare(*, last: int = 100, workspace: PathLike | None = None) -> Comparison:
    """The `last` finished trainings, side by side."""
    runs = Backend(Workspace(workspace)).finished_runs(whole_number("last", last, 1, 50_000))
    return Comparison(sorted(map(read_back, runs), key=lambda run: (run.tested_on, -run.mean_f1)))


def ui(*, port: int | None = None, workspace: PathLike | None = None) -> UI:
    """Start the MLflow UI on 127.0.0.1. Its link compares the latest trainings, or else the latest fits."""
    if port is not None:
        whole_number("port", port, 1, 65_535)
    place = Workspace(workspace)
    backend = Backend(place)
    if not backend.exists():
        raise TrackerError(
            f"Nothing has been trained in {place.folder}. Run `tracker train --blend combined3`."
        )
    runs = (backend.finished_runs(_LINKED_RUNS) or backend.fits(_LINKED_RUNS))[::-1]
    server = None if backend.is_server else Server(backend.uri, port)
    return UI(comparison_link(server.address if server else backend.address, runs), server)
