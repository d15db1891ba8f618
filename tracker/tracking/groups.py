"""A study as one MLflow run, with its trainings nested under it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from tracker.tracking.backend import Backend
from tracker.tracking.models import STUDY_TAG
from tracker.tracking.record import LoggedTraining, Record, read_back, recording

_MEMBER_TAG = "tracker.study_member"
_MOST_MEMBERS = 10_000


class Group:
    def __init__(self, backend: Backend, run_id: str, key: str) -> None:
        self.backend, self.run_id, self._key = backend, run_id, key

    def tags(self, member: str) -> dict[str, str]:
        """Those that put a training in the group."""
        return {MLFLOW_PARENT_RUN_ID: self.run_id, STUDY_TAG: self._key, _MEMBER_TAG: member}

    def members(self) -> dict[str, LoggedTraining]:
        """The finished trainings, by the key that `tags` was given."""
        runs = self.backend.finished_runs(_MOST_MEMBERS, f"tags.`{MLFLOW_PARENT_RUN_ID}` = '{self.run_id}'")
        return {run.data.tags[_MEMBER_TAG]: read_back(run) for run in runs}

    def metrics(self, values: Mapping[str, float]) -> None:
        with self.backend.client() as client:
            Record(client, self.run_id).metrics(values)

    def attach(self, path: Path) -> None:
        with self.backend.client() as client:
            client.log_artifact(self.run_id, str(path))


@contextmanager
def grouping(backend: Backend, model: str, name: str, key: str) -> Iterator[Group]:
    """The group with this key, which is begun if there is none."""
    tags = {STUDY_TAG: key, _MEMBER_TAG: "parent"}
    found = backend.search(1, " AND ".join(f"tags.`{tag}` = '{value}'" for tag, value in tags.items()))
    with recording(backend, model, name, tags, resume=found[0].info.run_id if found else None) as record:
        yield Group(backend, record.run_id, key)
