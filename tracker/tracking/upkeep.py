"""Merges and checks the trainings and fits of workspaces."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from mlflow import MlflowClient
from mlflow.entities import Param, Run
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID
from safetensors import SafetensorError, safe_open

from tracker.sim.inputs import TrackerError
from tracker.tracking import database
from tracker.tracking.backend import MODEL_TAG, Backend
from tracker.tracking.models import TREES, WEIGHTS
from tracker.tracking.record import recording
from tracker.workspace import Workspace

_ORIGIN_TAG = "tracker.first_run_id"  # MLflow gives a copy a new id
_FINISHED = "attributes.status = 'FINISHED'"
_MOST_RUNS = 50_000


def copy_trainings(source: Workspace, target: Workspace) -> int:
    """The finished ones that `target` lacks, with their files. Returns how many there were."""
    ours = Backend(target, own=True)
    with TemporaryDirectory() as folder:
        # A copy is read, since opening one can upgrade it.
        snapshot = Workspace(folder)
        database.copy(source.mlflow_database, snapshot.mlflow_database)
        theirs = Backend(snapshot, own=True)
        # One that the user has deleted here is not brought back.
        have = {_origin(run): run.info.run_id for run in ours.search(_MOST_RUNS, _FINISHED, deleted=True)}
        runs = sorted(theirs.search(_MOST_RUNS, _FINISHED), key=lambda run: run.info.start_time)
        origins, count = {run.info.run_id: _origin(run) for run in runs}, len(have)
        with theirs.client() as client:
            for run in runs:
                if _origin(run) not in have:
                    parent = have.get(origins.get(run.data.tags.get(MLFLOW_PARENT_RUN_ID, ""), ""))
                    have[_origin(run)] = _copy(
                        run, client, source.artifacts_of(run.info.run_id), ours, parent
                    )
    return len(have) - count


def _origin(run: Run) -> str:
    return run.data.tags.get(_ORIGIN_TAG, run.info.run_id)


def _copy(run: Run, client: MlflowClient, files: Path, target: Backend, parent: str | None) -> str:
    if any(path.is_symlink() for path in [files.parent, files, *files.rglob("*")]):
        raise TrackerError(f"{files} holds a link, which could lead to any file. Remove it, and merge again.")
    tags = {name: value for name, value in run.data.tags.items() if name != MLFLOW_PARENT_RUN_ID}
    tags |= {_ORIGIN_TAG: _origin(run), **({MLFLOW_PARENT_RUN_ID: parent} if parent else {})}
    model, info = client.get_experiment(run.info.experiment_id).tags[MODEL_TAG], run.info
    with recording(target, model, info.run_name, tags, times=(info.start_time, info.end_time)) as record:
        record.client.log_batch(
            record.run_id,
            [each for name in run.data.metrics for each in client.get_metric_history(info.run_id, name)],
            [Param(*each) for each in run.data.params.items()],
        )
        if run.inputs and (datasets := run.inputs.dataset_inputs):
            record.client.log_inputs(record.run_id, datasets)
        if files.is_dir():
            record.client.log_artifacts(record.run_id, str(files))
    return record.run_id


def check_trainings(workspace: Workspace) -> tuple[int, list[str]]:
    """The number of finished trainings and fits, and any problems."""
    backend = Backend(workspace, own=True)
    try:
        runs = backend.finished_runs(_MOST_RUNS) + backend.fits(_MOST_RUNS)
        with backend.client(), database.connected(workspace.mlflow_database) as connection:
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except TrackerError as error:
        return 0, [str(error)]
    problems = [] if verdict == "ok" else [f"{workspace.mlflow_database} is damaged: {verdict}"]
    files = [workspace.artifacts_of(run.info.run_id) / _model_file(run) for run in runs]
    if lost := [path for path in files if not _is_whole(path)]:
        problems.append(f"{len(lost):,} finished trainings or fits have lost their model, such as {lost[0]}.")
    return len(runs), problems


def _model_file(run: Run) -> str:
    return TREES if run.data.params.get("arch") == "trees" else WEIGHTS


def _is_whole(path: Path) -> bool:
    opening = ZipFile if path.name == TREES else partial(safe_open, framework="numpy")
    with suppress(OSError, SafetensorError, BadZipFile), opening(path):
        return True
    return False
